"""Lets a batch replace only its own unedited output, and never with one that has lost answers."""

import csv
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from moothall.core.chain import digest
from moothall.core.errors import BadInput
from moothall.core.events import Closed, Outcome
from moothall.core.verdict import Json, Status
from moothall.intake.files import expanded
from moothall.services.archive import load
from moothall.services.batch.manifest import Manifest, compute_checksum, read_manifest
from moothall.services.batch.rows import Item, Items
from moothall.services.batch.run import BAD_ROW, UNASKED, recorded
from moothall.services.batch.sheet import Sheet, answer_row, has_votes

_FAILED_STATUSES = (BAD_ROW, UNASKED, Status.NO_QUORUM)


class OutputGuard:
    """Use it while holding the sheet's lock. The constructor refuses a file that may not be replaced."""

    def __init__(self, sheet: Sheet, items: Items, *, overwrite: bool) -> None:
        self._sheet, self._items, self._overwrite = sheet, items, overwrite
        sheet.refuse_inputs(items.order.input_paths)
        input_path = expanded(items.order.file)
        self.manifest = Manifest(items.flags_digest, digest(str(input_path.resolve())), compute_checksum(input_path))
        checksums = {path: compute_checksum(path) for path in (sheet.path, sheet.part_path)}
        self._initial_checksum = checksums[sheet.path]
        for path, checksum in checksums.items():
            if checksum and not overwrite and (reason := self._find_conflict(path, checksum)):
                raise BadInput(f"{path} {reason}. Name another file for --out, or give --overwrite to replace it.")

    def publish(self) -> str | None:
        """Renames OUT.part to OUT, or returns the reason why both files were left as they are."""
        path, part_path = self._sheet.path, self._sheet.part_path
        if compute_checksum(part_path) != self._sheet.checksum:
            return (
                f"{part_path} was changed during the run, so it was not renamed to {path}. "
                "Move it, and run the same command: the answers are in the record."
            )
        checksum = compute_checksum(path)
        if checksum and checksum != self._initial_checksum:
            return f"{path} was changed during the run, so it was kept. This run's answers are in {part_path}."
        if checksum and not self._overwrite and self._has_lost_answers():
            return (
                f"{path} was kept, since it answers rows that this run did not. This run's answers are in {part_path}. "
                "Run the same command again, or give --overwrite."
            )
        self._sheet.rename_part()
        return None

    def _find_conflict(self, path: Path, checksum: str) -> str | None:
        current, previous = self.manifest, read_manifest(path)
        if not (checksum in previous.output_checksums if previous else self._matches_record(path)):
            return "was edited, or is not this batch's output"
        row_count = answer_count = 0
        for row in self._sheet.read_rows(path):
            row_count += 1
            answer_count += _is_answered(row)
        if not answer_count:
            return None
        if previous and previous.flags_digest != current.flags_digest:
            return "was written with other flags, models or rubric"
        if previous and previous.input_checksum == current.input_checksum and row_count <= self._items.count:
            return None

        usable_count, retained_count = self._count_retained_answers(path)
        if usable_count < answer_count:
            return f"has {answer_count:,} answers, and this run has only {usable_count:,} usable rows"
        # An input that is corrected in place keeps at least half of its rows. A different file must have them all.
        is_same_path = not previous or previous.input_path_digest == current.input_path_digest
        if retained_count * (2 if is_same_path else 1) < answer_count:
            return f"has {answer_count - retained_count:,} answers to rows that are not in this batch"
        return None

    def _matches_record(self, path: Path) -> bool:
        """For a file with no manifest: whether the record reproduces each row, under the input's id at that index."""
        try:
            items, rows = iter(self._items), self._sheet.read_rows(path)
            return self._sheet.has_own_header(path) and all(self._is_recorded(row, next(items, None)) for row in rows)
        except ValueError, TypeError, LookupError, RecursionError, csv.Error:
            return False

    def _is_recorded(self, row: Json, item: Item | None) -> bool:
        if item is None:
            return False
        if row["status"] in (BAD_ROW, UNASKED):
            expected = {"id": item.id, "status": row["status"], "truth": item.truth if row.get("truth") else None}
            return row == self._sheet.format_row(expected) | {"reason": row["reason"]}
        minutes = load(str(row["decision"]))[1]
        # A decision has several verdicts if it was resumed, and several truths if its label was corrected.
        truths = {item.truth, *(outcome.correct for outcome in minutes.ever(Outcome))}
        for verdict in (closed.verdict for closed in minutes.ever(Closed)):
            for truth in truths:
                expected = answer_row(item.id, [verdict]) | {"truth": truth}
                scored = expected | {"correct": verdict.choice == truth if truth else None}
                if row == self._sheet.format_row(expected if _is_unscored_outage(row) else scored):
                    return True
        return False

    def _count_retained_answers(self, path: Path) -> tuple[int, int]:
        """Returns the input's usable rows, and the answers in `path` whose decision belongs to one of them."""
        usable_count = 0
        with self._load_tables(previous=path) as database:
            database.execute("CREATE TABLE retained (decision)")
            for docket in (item.docket for item in self._items if item.docket):
                usable_count += 1
                database.executemany("INSERT INTO retained VALUES (?)", ([one.id] for one in recorded(docket)[0]))
            query = "SELECT count(*) FROM previous WHERE is_answered AND decision IN retained"
            return usable_count, database.execute(query).fetchone()[0]

    def _has_lost_answers(self) -> bool:
        """Whether OUT.part has fewer answers than OUT, or a failure in place of one of them."""
        with self._load_tables(previous=self._sheet.path, latest=self._sheet.part_path) as database:
            query = """
                SELECT (SELECT total(is_answered) FROM latest) < (SELECT total(is_answered) FROM previous) OR EXISTS (
                    SELECT 1 FROM previous WHERE is_answered
                    AND decision NOT IN (SELECT decision FROM latest WHERE is_answered)
                    AND id IN (SELECT id FROM latest WHERE NOT is_answered)
                )
            """
            return bool(database.execute(query).fetchone()[0])

    @contextmanager
    def _load_tables(self, **paths: Path) -> Iterator[sqlite3.Connection]:
        """Loads each output into a table of a temporary database on disk, which keeps memory bounded."""
        with closing(sqlite3.connect("")) as database:
            for table, path in paths.items():
                database.execute(f"CREATE TABLE {table} (id, decision, is_answered)")
                rows = ((row["id"], row["decision"], _is_answered(row)) for row in self._sheet.read_rows(path))
                database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)
            yield database


def _is_answered(row: Json) -> bool:
    return row["status"] not in _FAILED_STATUSES and (bool(row["choice"]) or has_votes(row))


def _is_unscored_outage(row: Json) -> bool:
    return row["status"] == Status.NO_QUORUM and row.get("correct") in (None, "")
