import ast
import os
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
from support import ROOT

SOURCE = ROOT / "src"
FILES = {
    path.relative_to(SOURCE).as_posix()
    for path in SOURCE.rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
}


def build(kind, project, folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder], cwd=project, check=True)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(build("sdist", ROOT, tmp_path_factory.mktemp("sdist"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(unpacked)
    (project,) = unpacked.iterdir()
    return project


def test_the_sdist_has_the_manual_and_no_caches(sdist):
    assert {"LICENSE", "README.md", "README.zh.md", "CHANGELOG.md", "Makefile", "docs", "examples", "tests"} <= {
        path.name for path in sdist.iterdir()
    }
    hidden = {path.name for pattern in (".*", "__pycache__") for path in sdist.rglob(pattern)}
    assert hidden == {".gitignore", ".pre-commit-hooks.yaml"}


def test_the_wheel_has_every_file_and_no_other_and_decides_from_outside_the_checkout(sdist, tmp_path):
    with zipfile.ZipFile(build("wheel", sdist, tmp_path / "wheel")) as archive:
        archive.extractall(tmp_path / "site")
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert "moothall/py.typed" in FILES and packed == FILES
    (about,) = tmp_path.glob("site/*.dist-info")
    assert "License-Expression: MIT" in (about / "METADATA").read_text("utf-8")
    assert (about / "licenses/LICENSE").read_text().startswith("MIT License")
    program = (
        "import moothall as m; "
        "print(m.__file__, *(f('?', ['a', 'b'], models=[m.Scripted('a')]).choice "
        "for f in (m.jury, m.council, m.vote, m.poll)))"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, text=True
    )
    assert out.startswith(str(tmp_path)) and out.endswith(" a a a a\n")


def test_every_package_that_is_imported_is_declared():
    def normal(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    imported = set()
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names=names):
                    imported |= {alias.name.partition(".")[0] for alias in names}
                case ast.ImportFrom(module=module, level=0):
                    imported.add(module.partition(".")[0])
    declared = set(map(normal, tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]))
    providers = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"moothall"}
    assert "cyclopts" in outside
    assert {name for name in outside if declared.isdisjoint(map(normal, providers[name]))} == set()
