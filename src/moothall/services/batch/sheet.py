"""The format of a batch's output. Rows are written to OUT.part one at a time, and it is renamed when complete."""

import csv
import hashlib
import io
import json
import re
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from moothall.core import limits
from moothall.core.chain import digest
from moothall.core.errors import BadInput
from moothall.core.text import printable
from moothall.core.verdict import Json, Verdict
from moothall.intake.files import expanded, is_file, reading
from moothall.services.batch.manifest import Manifest, get_manifest_path
from moothall.services.saving import writing

_FIRST = ("id", "status", "choice", "confidence", "probability", "reason")
_FIXED_COLUMNS = {*_FIRST, "decision", "truth", "correct", "notices"}
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}
# Where a spreadsheet could see a formula begin: at the start of a cell, or of one that it splits at a semicolon.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def answer_row(name: str, verdicts: Sequence[Verdict]) -> Json:
    """The row shows the last of `verdicts`, which is the escalated one if there are two."""
    verdict, votes = verdicts[-1], dict[str, list[str]]()
    for seat in verdict.seats:
        if seat.choice:
            votes.setdefault(seat.model, []).append(seat.choice)
    return {
        **{model: "|".join(choices) for model, choices in votes.items()},
        **{key: getattr(verdict, key) for key in _FIRST},
        "id": name,
        "decision": verdict.id,
        "notices": " ".join(verdict.notices) or None,
    }


def has_votes(row: Json) -> bool:
    return any(value for name, value in row.items() if name not in _FIXED_COLUMNS)


class Sheet:
    def __init__(self, path: Path, source: Path, models: Sequence[str], *, scored: bool) -> None:
        if path.suffix.lower() not in _DELIMITERS:
            raise BadInput(f"{path} must end in .csv, .tsv or .jsonl.")
        self.path = path
        # The same for every run of this batch.
        self.key = digest([socket.gethostname(), str(path.resolve())])[:16]
        self.part_path = path.with_name(f"{path.name}.part")
        self._columns = [*_FIRST, *models, "decision", *("truth", "correct") * scored, "notices"]
        self._delimiter = _DELIMITERS[path.suffix.lower()]
        self._hash = hashlib.sha256()
        self.refuse_inputs([source])

    @property
    def checksum(self) -> str:
        """Of the bytes written so far."""
        return self._hash.hexdigest()

    def refuse_inputs(self, input_paths: Iterable[Path]) -> None:
        existing_inputs = [path for path in map(expanded, input_paths) if is_file(str(path))]
        for path in (self.path, self.part_path):
            with writing(path):
                if path.exists() and not path.is_file():
                    raise BadInput(f"{path} is not a regular file. Name another file for --out.")
                if path.exists() and any(map(path.samefile, existing_inputs)):
                    raise BadInput(f"{path} is an input of this batch. Name another file for --out.")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        lock = platformdirs.user_cache_path("moothall", ensure_exists=True) / f"batch-{self.key}.lock"
        try:
            with FileLock(lock, blocking=False):
                try:
                    yield
                finally:
                    # While it is held, so that it is never another batch's. Windows refuses, and drops it on release.
                    with suppress(OSError):
                        lock.unlink()
        except Timeout:
            raise BadInput(f"Another batch is writing {self.path}. Wait for it, or name another file.") from None

    @contextmanager
    def open_part(self, manifest: Manifest) -> Iterator[None]:
        manifest_path = get_manifest_path(self.part_path)
        with ExitStack() as stack:
            with writing(manifest_path):
                manifest_path.parent.mkdir(parents=True, exist_ok=True)
            with writing(self.path):
                # Opening an existing link would write through it.
                self.part_path.unlink(missing_ok=True)
                self._file = stack.enter_context(self.part_path.open("xb"))
                self._manifest_file = stack.enter_context(manifest_path.open("wb", buffering=0))
            self._manifest = manifest
            # Once the file is closed, a copy without its last row counts as edited.
            stack.callback(lambda: self._write_manifest(self.checksum))
            if self._delimiter:
                self.write({name: name for name in self._columns})
            yield

    def write(self, row: Json) -> None:
        line, cells = io.StringIO(), self.format_row(row)
        if self._delimiter:
            csv.writer(line, delimiter=self._delimiter).writerow(cells.values())
        else:
            print(json.dumps(cells, ensure_ascii=False), file=line)
        data, previous_checksum = line.getvalue().encode(), self.checksum
        self._hash.update(data)
        self._write_manifest(previous_checksum)
        with writing(self.part_path):
            self._file.write(data)
            self._file.flush()

    def _write_manifest(self, previous_checksum: str) -> None:
        manifest = vars(self._manifest) | {"output_checksums": [previous_checksum, self.checksum]}
        with writing(Path(self._manifest_file.name)):
            # Its length is constant, so one write replaces it.
            self._manifest_file.seek(0)
            self._manifest_file.write(json.dumps(manifest).encode())

    def rename_part(self) -> None:
        with writing(self.path):
            self.part_path.replace(self.path)
            get_manifest_path(self.part_path).replace(get_manifest_path(self.path))

    def format_row(self, row: Json) -> Json:
        """The row as `read_rows` returns it after it is written."""
        if self._delimiter:
            return {_format_cell(name): _format_cell(row.get(name)) for name in self._columns}
        return {name: row.get(name) for name in self._columns}

    def read_rows(self, path: Path) -> Iterator[Json]:
        """Raises `ValueError` or `csv.Error` if `path` is not in this output's format."""
        with reading(path), path.open(encoding="utf-8", newline="") as file:
            if not self._delimiter:
                yield from map(json.loads, file)
                return
            csv.field_size_limit(limits.MATERIAL_CHARS)
            records = csv.reader(file, delimiter=self._delimiter)
            header = next(records, [])
            yield from (dict(zip(header, cells, strict=True)) for cells in records)

    def has_own_header(self, path: Path) -> bool:
        if not self._delimiter:
            return True
        with reading(path), path.open(encoding="utf-8", newline="") as file:
            return next(csv.reader(file, delimiter=self._delimiter), []) == list(self.format_row({}))


def _format_cell(value: object) -> str:
    text = "" if value is None else json.dumps(value) if isinstance(value, bool) else printable(str(value))
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)
