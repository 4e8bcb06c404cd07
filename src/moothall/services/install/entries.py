"""Reads and rewrites our one entry in a host's config, which is JSON or TOML."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.core.verdict import Json
from moothall.intake.files import read_bytes
from moothall.services.install import jsonc

NAME = "moothall"


@dataclass(frozen=True)
class Config:
    path: Path
    table: str
    text: str
    entry: Json | None

    @classmethod
    def read(cls, path: Path, table: str) -> Config:
        is_toml = path.suffix == ".toml"
        data = read_bytes(path, limits.FILE_BYTES) if path.exists() else b""
        try:
            # Strictly, and with its line ends, since it is written back.
            text = data.decode()
            if not text.strip("\ufeff \r\n\t"):
                text = "" if is_toml else "{}\n"
            parsed = tomllib.loads(text.removeprefix("\ufeff")) if is_toml else jsonc.loads(text)
            entry = parsed.get(table, {}).get(NAME)
            return cls(path, table, text, None if entry is None else dict(entry.items()))
        except UnicodeDecodeError:
            reason = "it is not UTF-8"
        except (ValueError, RecursionError) as error:
            reason = str(error)
        except AttributeError:
            reason = f"{table} must be a table of servers"
        raise BadInput(f"{path} cannot be read, and was left as it is: {reason}. Mend it, and run this again.")

    def with_entry(self, entry: Json | None) -> str | None:
        """The file with our entry set, or removed; None if nothing is left of it."""
        if self.path.suffix == ".toml":
            text = self._toml(entry)
        elif entry is None:
            text = jsonc.remove(self.text, self.table, NAME)
        else:
            text = jsonc.put(self.text, self.table, NAME, entry)
        return None if re.fullmatch(r"\s*(\{\s*\}\s*)?", text) else text

    def _toml(self, entry: Json | None) -> str:
        """Each way of editing spoils some layout, so the first whose result reads back right is taken."""
        body = self.text.removeprefix("\ufeff")
        text, wanted = body.replace("\r\n", "\n"), tomllib.loads(body)
        servers = {name: server for name, server in wanted.pop(self.table, {}).items() if name != NAME}
        wanted[self.table] = servers | ({} if entry is None else {NAME: entry})
        for edit in (self._by_lines, self._by_items) if None in (entry, self.entry) else (self._by_items,):
            with suppress(ValueError):
                if {self.table: {}} | tomllib.loads(edited := edit(text, entry)) == wanted:
                    return self.text.removesuffix(body) + edited.replace("\n", "\r\n" if "\r\n" in body else "\n")
        raise BadInput(
            f"{self.path} is laid out in a way that cannot be edited safely. Edit {self.table}.{NAME} by hand."
        )

    def _by_lines(self, text: str, entry: Json | None) -> str:
        if entry is not None:
            return (f"{text}\n" if text else "") + tomlkit.dumps({self.table: {NAME: entry}})
        # Our tables, as far as their last value. Comments after that are about what follows.
        ours = rf"(?:^\n)?^\[{self.table}\.{NAME}[].].*\n(?:(?:[ \t]*(?:#.*)?\n)*[ \t]*[^\s#[].*\n)*"
        return re.sub(ours, "", text if text.endswith("\n") else f"{text}\n", flags=re.MULTILINE)

    def _by_items(self, text: str, entry: Json | None) -> str:
        document = tomlkit.parse(text)
        servers = document.setdefault(self.table, {})
        if entry is None:
            del servers[NAME]
        elif self.entry is None:
            servers[NAME] = entry
        else:
            servers[NAME].update({key: value for key, value in entry.items() if self.entry.get(key) != value})
        return document.as_string()
