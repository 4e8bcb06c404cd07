import subprocess
import sys
from pathlib import Path

import pytest
from support import write_files

import moothall
from moothall import BadInput, Scripted
from moothall.core import limits
from moothall.core.language import Language
from moothall.intake.evidence import gather

NOTES = "预算只有五万元，下个月必须上线。\nThe budget is small.\n"


@pytest.fixture(autouse=True)
def isolate_git_config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user" / ".config"))
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)


def names(*sources):
    return [part.name for part in gather(sources).parts]


def notices(*sources):
    return "\n".join(gather(sources).notices(Language("en")))


def test_a_folder_honours_every_gitignore_from_the_repositorys_root():
    write_files({".git/config": "[core]", ".gitignore": "*.log\nbuild/\n", "src/.gitignore": "!keep.log\n/local.py\n"})
    write_files(
        dict.fromkeys(
            ["src/a.py", "src/a.log", "src/keep.log", "src/local.py", "src/sub/local.py", "src/build/b.py"], "x"
        )
    )
    assert names("src") == ["src/.gitignore", "src/a.py", "src/keep.log", "src/sub/local.py"]
    assert not any(".git/" in name for name in names("."))
    assert names("**/*.py", "src/a.py") == ["src/a.py", "src/sub/local.py"]
    write_files({"build/sub/c.py": "x"})
    assert names("build/*") == ["build/sub/c.py"]
    assert names("src/build", "src/a.log") == ["src/build/b.py", "src/a.log"]


@pytest.mark.parametrize("pattern", ["config/*.py", "*/*.py", "config/**/*.py", "c*", "config/[bl]*"])
def test_every_glob_leaves_out_ignored_files(pattern):
    write_files({".git/HEAD": "x", ".gitignore": "local_settings.py\ncache/\n"})
    write_files(dict.fromkeys(["config/base.py", "config/local_settings.py", "cache/a.py"], "x"))
    assert names(pattern) == ["config/base.py"]


def test_glob_names_the_ignored_files_that_it_matches():
    write_files({".gitignore": "\ufefflocal.py\r\n", "config/base.py": "x", "config/local.py": "x"})
    assert notices("config/*.py") == "Left out, as git ignores them: config/local.py"


@pytest.mark.parametrize(
    "files",
    [
        {"../user/.config/git/ignore": "*.local"},
        {"../user/.gitconfig": "[core]\nexcludesFile = ~/ignored", "../user/ignored": "*.local"},
        {"../user/.gitconfig": "[include]\npath = more", "../user/more": "[core]\nexcludesfile = x", "x": "*.local"},
        {".git/config": "[core]\nexcludesFile = ~/ignored", "../user/ignored": "*.local"},
        {".git": "gitdir: ../main/worktrees/w\n", "../main/worktrees/w/commondir": "../..\n"}
        | {"../main/info/exclude": "*.local"},
        {"app/.git": "gitdir: ../.git/modules/app\n", ".git/modules/app/info/exclude": "*.local"},
    ],
    ids=["default", "excludesFile", "include", "repository config", "worktree", "submodule"],
)
def test_directory_honours_exclude_files(files):
    write_files(files | {"app/a.py": "x", "app/notes.local": "x"})
    assert names("app") == ["app/a.py"]


@pytest.mark.parametrize(("branch", "expected"), [("work", ["app/a.py"]), ("other", ["app/a.py", "app/notes.local"])])
def test_directory_honours_conditional_includes(branch, expected):
    subprocess.run(["git", "init", "-q", "-b", branch], check=True)
    write_files({"../user/.gitconfig": '[includeIf "onbranch:work"]\npath = more', "../user/ignored": "*.local"})
    write_files({"../user/more": "[core]\nexcludesFile = ~/ignored", "app/a.py": "x", "app/notes.local": "x"})
    assert names("app") == expected


def test_gitignore_overrides_the_global_ignore_file():
    write_files({"../user/.config/git/ignore": "*.local", ".gitignore": "!a.local", "app/a.local": "x"})
    assert names("app") == ["app/a.local"]


@pytest.mark.parametrize(
    "source", ["local.py", "build", "build/a.py", "build/*", "build/**", "build/clone/a.py", "link"]
)
def test_restricted_caller_cannot_name_an_ignored_file(source):
    write_files({".git/HEAD": "x", ".gitignore": "local.py\nbuild/\n"})
    write_files(dict.fromkeys(["local.py", "build/a.py", "build/clone/.git/HEAD", "build/clone/a.py"], "x"))
    Path("link").symlink_to("local.py")
    with pytest.raises(BadInput, match="git ignores"):
        gather([source], within=Path.cwd())


def test_keys_met_in_a_folder_are_left_out_and_named():
    secrets = {
        "app/.env": "A=1",
        "app/.ENV.local": "A=1",
        "app/.env-prod": "A=1",
        "app/id_ed25519": "x",
        "app/tls.pem": "x",
    }
    write_files({**secrets, "app/environment.py": "x", "app/logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"})
    model = Scripted("a")
    verdict = moothall.jury("Which?", ["a", "b"], evidence=[Path("app")], models=[model])
    assert all(name in " ".join(verdict.notices) for name in (*secrets, "app/logo.png"))
    assert model.requests[0].shared.count(" name=") == 1
    assert names("app/*.p*") == ["app/environment.py"] and names("app/.env") == ["app/.env"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_link_out_of_the_folder_is_not_followed():
    write_files({"elsewhere/diary.txt": "private", "app/a.py": "x", "app/.env": "A=1"})
    for link, target in (("out", "../elsewhere/diary.txt"), ("dir", "../elsewhere"), ("plain", ".env"), ("loop", ".")):
        Path("app", link).symlink_to(target)
    assert names("app") == ["app/a.py"] and "app/out" in notices("app")


def test_limits():
    write_files(
        {"big.txt": "word " * (limits.MATERIAL_CHARS // 5 + 1)}
        | {f"many/{n}": "x" for n in range(limits.EVIDENCE_PARTS + 1)}
    )
    for source, message in (("big.txt", "Too many characters"), ("many", "Too many files")):
        with pytest.raises(BadInput, match=message):
            gather([source])


def test_evidence_too_large_for_a_model_is_refused_before_any_call(cli, server, config):
    config(f'[context]\n"ok~1@{server.url}" = 4000')
    write_files({"big.md": "word " * 4000})
    ran = cli("jury", "Which?", "-o", "a", "-o", "b", "-f", "big.md", *server.flags("ok", "ok"))
    assert (ran.code, server.seen) == (2, [])
    assert "reads 4,000 tokens" in ran.err and "big.md 5,000" in ran.err


def test_in_the_library_a_string_is_text_and_never_reads_a_file():
    write_files({"notes.md": "x"})
    with pytest.raises(BadInput, match=r"Pass Path"):
        moothall.jury("Which?", ["a", "b"], evidence=["notes.md"], models=[Scripted()])
    model = Scripted()
    moothall.jury("Which?", ["a", "b"], evidence="long text " * 1000, models=model)
    assert model.requests[0].shared.count(" name=") == 1


def test_globs_and_ignore_files_as_people_have_them():
    write_files({".git/HEAD": "x", ".gitignore": "foo\\\npriv/\n", "~$a.txt": "x"})
    write_files(dict.fromkeys(["d/.github/ci.yml", "d/priv/x.txt", "d/a.txt", "app/[id]/p.tsx", "app/i/q.tsx"], "x"))
    assert names("d/**/*.yml", "d/*", "app/[id]/*.tsx", "~$a.txt") == [
        "d/.github/ci.yml",
        "d/a.txt",
        "app/[id]/p.tsx",
        "~$a.txt",
    ]
    write_files({".gitignore": "priv/".encode("utf-16")})
    with pytest.raises(BadInput, match="UTF-16"):
        names("d")


def test_new_evidence_may_have_a_name_that_is_too_long_for_a_file():
    model = Scripted("a")
    first = moothall.poll("Which?", ["a", "b"], models=[model])
    second = moothall.reopen(first.id, evidence=[moothall.Evidence("预算" * 50, NOTES)], models=[model])
    assert second.reopens == first.id and NOTES in model.requests[-1].shared
