"""Works out what installing or removing would change, so that it can be shown before it is done."""

import json
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from moothall.core.errors import BadInput
from moothall.core.verdict import Json
from moothall.intake.folders import up_to_repository
from moothall.services.install.entries import NAME, Config
from moothall.services.install.hosts import HOSTS, Host, format_reference
from moothall.services.install.skills import is_ours, skills
from moothall.services.install.variables import BASE_URL_VARIABLES, find_server_variables
from moothall.services.saving import replace_text, writing
from moothall.services.settings import load


@dataclass(frozen=True)
class Change:
    path: Path
    # None deletes the file.
    text: str | None
    what: str

    def __str__(self) -> str:
        verb = "delete" if self.text is None else "change" if self.path.exists() else "create"
        return f"{verb} {self.path}: {self.what}"


@dataclass
class Planned:
    top: Path
    how_to_use: str
    changes: list[Change] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def apply(self) -> None:
        for change in self.changes:
            if change.text is not None:
                replace_text(change.path, change.text)
                continue
            with writing(change.path):
                change.path.unlink()
            with suppress(OSError):
                for folder in change.path.parents:
                    if self.top in folder.parents:
                        folder.rmdir()


def plan(name: str, *, user: bool, remove: bool) -> Planned:
    host = HOSTS[name]
    project = None if user else up_to_repository(Path.cwd())[-1]
    calls = ", ".join(f"{host.sign}{skill}" for skill in skills())
    planned = Planned(project or Path.home(), f"Start {name} again, trust the server if it asks, and try {calls}.")
    _plan_entry(planned, _config(host, project), host, remove=remove, shared=not user)

    folder = _skills_folder(host, project)
    sharing = (other for other, one in HOSTS.items() if other != name and _skills_folder(one, project) == folder)
    if remove and (users := [other for other in sharing if _is_installed(HOSTS[other], project)]):
        planned.remarks.append(f"The skills in {folder} stay, for {' and '.join(users)}.")
    else:
        for skill, text in skills().items():
            _plan_skill(planned, folder / skill / "SKILL.md", None if remove else text)
    # A repository may hold a link to any file of its reader's.
    if project and (stray := [c.path for c in planned.changes if not c.path.resolve().is_relative_to(project)]):
        raise BadInput(f"{stray[0]} leads out of the project, so nothing was changed. Remove the link, or use --user.")
    return planned


def _config(host: Host, project: Path | None) -> Config:
    paths = [project / name for name in host.project_files] if project else host.user_files()
    return Config.read(next((path for path in paths if path.exists()), paths[-1]), host.table)


def _skills_folder(host: Host, project: Path | None) -> Path:
    return project / host.project_skills if project else host.user_skills()


def _is_installed(host: Host, project: Path | None) -> bool:
    with suppress(BadInput):
        return _config(host, project).entry is not None
    return False


def _plan_entry(planned: Planned, config: Config, host: Host, *, remove: bool, shared: bool) -> None:
    place, old = f"{config.table}.{NAME}", config.entry
    if remove:
        if old is not None:
            text = config.with_entry(None)
            # A link into the user's dotfiles stays.
            emptied = ("" if config.path.suffix == ".toml" else "{}\n") if config.path.is_symlink() else None
            planned.changes.append(Change(config.path, text or emptied, f"remove {place}"))
        return
    ours = host.entry([*_program(shared=shared), "mcp", *_own_flags(old or {})], find_server_variables(load({}, None)))
    if (entry := _merged(old or {}, ours)) != old:
        # Only our part is shown: what the user has added may hold a key.
        what = f"set {place} to {json.dumps(ours, ensure_ascii=False)}"
        planned.changes.append(Change(config.path, config.with_entry(entry), what))


def _program(*, shared: bool) -> list[str]:
    """A project's file is shared, so it gets the plain name, if that works without this environment being active."""
    found = shutil.which(NAME)
    only_here = found and sys.prefix != sys.base_prefix and Path(found).parent == Path(sys.executable).parent
    # -P, or a file in the project could stand in for one of our modules.
    return [NAME] if shared and found and not only_here else [sys.executable, "-P", "-m", NAME]


def _own_flags(entry: Json) -> list[str]:
    words = next((value for value in (entry.get("args"), entry.get("command")) if isinstance(value, list)), [])
    return words[words.index("mcp") + 1 :] if "mcp" in words else []


def _merged(old: Json, ours: Json) -> Json:
    """What the user has added to the entry stays."""
    entry = old | ours
    if isinstance(old.get("env"), dict):
        # A reference to an unset base URL would give the server an empty address.
        stale = [(name, format_reference(name)) for name in BASE_URL_VARIABLES]
        entry["env"] = ours.get("env", {}) | dict(item for item in old["env"].items() if item not in stale)
    if isinstance(old.get("env_vars"), list):
        entry["env_vars"] = [
            *old["env_vars"],
            *(name for name in ours.get("env_vars", ()) if name not in old["env_vars"]),
        ]
    return entry


def _plan_skill(planned: Planned, path: Path, text: str | None) -> None:
    old = path.read_bytes().decode(errors="replace").replace("\r\n", "\n") if path.is_file() else None
    if old is not None and not is_ours(old):
        planned.remarks.append(f"{path} stays as it is: it is edited, or not ours. To replace it, move it away first.")
    elif old != text:
        planned.changes.append(Change(path, text, f"the {path.parent.name} skill"))
