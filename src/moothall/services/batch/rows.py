"""Turns the rows of a batch file into dockets. A row that cannot be used says why, and stops nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path

from moothall.core import limits
from moothall.core.chain import digest
from moothall.core.errors import BadInput, unknown
from moothall.core.question import Option
from moothall.intake.documents import read_document
from moothall.intake.evidence import gather
from moothall.intake.tables import Row, Table, column
from moothall.services.batch.placeholders import find_names
from moothall.services.batch.row_template import RowTemplate, build_evidence
from moothall.services.batch.truth import Truth, TruthColumnCheck, TruthFormat
from moothall.services.batch.unused_columns import refuse_unsent_text
from moothall.services.docket import Docket, Drafter
from moothall.services.procedures import params_class, params_for
from moothall.services.terms import Terms

_NO_PLACEHOLDER = "The template names no column, so every row would be the same. Write one as {column}."


@dataclass(frozen=True, kw_only=True)
class Order:
    """The parameters of a batch."""

    file: Path
    procedure: str = "poll"
    rules: Mapping[str, object] = field(default_factory=dict)
    template: str | None = None
    # These five apply to every row.
    options: Sequence[str] = ()
    option_files: Sequence[str] = ()
    criteria: Sequence[str] = ()
    evidence: Sequence[Path | str] = ()
    rubric: Path | None = None
    truth: str | None = None
    truth_format: TruthFormat | None = None
    ignored_columns: Sequence[str] = ()
    limit: int | None = None

    @property
    def input_paths(self) -> list[Path]:
        return [Path(path) for path in (self.file, self.rubric, *self.option_files, *self.evidence) if path]


@dataclass(frozen=True)
class Item:
    id: str
    # None if the row cannot be used.
    docket: Docket | None
    truth: str | None = None
    problem: str = ""


class Items:
    """The constructor reads the file, so that an error which affects the whole batch is raised before any call."""

    def __init__(self, order: Order, terms: Terms) -> None:
        self.order = order
        if order.truth_format and not order.truth:
            raise BadInput("--truth-as describes the column that --truth names. Give --truth COLUMN too.")
        question, rubric = order.template or "{question}", _read_rubric(order.rubric)
        self._table = _open_table(order, question, rubric)
        self.count = sum(1 for _ in self._read_rows())
        if not self.count:
            raise BadInput(f"{self._table.name} has no row under its header.")
        options: list[str | Option] = [*order.options]
        options += [Option("", read_document(path), source=path) for path in order.option_files]
        self._template = RowTemplate(question, options, order.criteria, rubric, self._table.columns)
        if not self._template.column_names:
            raise BadInput(_NO_PLACEHOLDER)

        self._shared_evidence = gather(order.evidence)
        # The unfilled rubric and criteria identify the track record.
        self._drafter = Drafter(
            order.procedure, replace(terms, once=True, rubric=rubric, criteria_templates=order.criteria)
        )
        self._can_ask_all = any(one.name == "ask_all" for one in fields(params_class(order.procedure)))
        # An error in the flags would otherwise be reported once for every row.
        sample_options = self._template.unfilled_options or [Option(terms.expect or "one"), Option("", "another")]
        params = self._build_params(order.criteria, has_truth=False)
        self.sample = self._drafter.draw_up("?", sample_options, self._shared_evidence, params)

        self.unused_columns = self._check_columns()
        if order.truth and not order.truth_format:
            self._check_truth_column(order.truth)
        # Covers the flags that can change an answer, and not those that only limit a run.
        self.flags_digest = digest(
            [
                [order.procedure, dict(order.rules), sorted(self.sample.opened.models), self.sample.settings.lang],
                [question, order.criteria, rubric, column(order.truth or ""), order.truth_format],
                [(option.label, option.text) for option in self._template.unfilled_options],
                [(part.name, part.text) for part in self._shared_evidence.parts],
            ]
        )

    def __iter__(self) -> Iterator[Item]:
        for row_number, row in enumerate(self._read_rows(), 1):
            row_id = row.text("id") or str(row_number)
            try:
                yield Item(row_id, *self._build_docket(row))
            except BadInput as error:
                yield Item(row_id, None, problem=f"{row.place.capitalize()}: {error}")

    def _read_rows(self) -> Iterator[Row]:
        return islice(self._table, self.order.limit)

    def _check_columns(self) -> list[str]:
        """Returns the unused columns, as the file spells them."""
        columns, truth = self._table.columns, self.order.truth
        sent_columns = {*map(column, self._template.column_names), "options", "evidence"}
        if truth and column(truth) in sent_columns:
            raise BadInput(f"The column {truth!r} is shown to the models, so it cannot hold the truth.")
        used_columns = {*sent_columns, "id", column(truth or "")}
        unused = {key: name for key, name in columns.items() if key not in used_columns}
        for name in self.order.ignored_columns:
            if column(name) not in columns:
                raise unknown("column", name, columns.values())
            if column(name) not in unused:
                raise BadInput(f"--ignore-column {name!r} names a column that the batch uses. Leave the flag out.")
        ignored = set(map(column, self.order.ignored_columns))
        rows = (row for row in self._read_rows() if not row.problem)
        refuse_unsent_text(rows, sent_columns, {key: name for key, name in unused.items() if key not in ignored})
        return list(unused.values())

    def _check_truth_column(self, name: str) -> None:
        check = TruthColumnCheck(name)
        for index, row in enumerate(self._table):
            # Rows past `limit` count too, or a larger limit could contradict truths that are already recorded.
            if index >= self.count and not check.depends_on_other_rows:
                break
            if row.text(name) and not row.problem:
                with suppress(BadInput):
                    check.add(Truth(row.cells[column(name)], self._template.build_options(row)), row.place)
        check.refuse_ambiguity()

    def _build_docket(self, row: Row) -> tuple[Docket, str | None]:
        if row.problem:
            raise BadInput(row.problem)
        order, template = self.order, self._template
        question, options, truth = template.build_question(row), template.build_options(row), None
        if order.truth and row.text(order.truth):
            truth = Truth(row.cells[column(order.truth)], options).get_label(order.truth_format)
        evidence = replace(self._shared_evidence, parts=[*self._shared_evidence.parts, *build_evidence(row)])
        params = self._build_params(template.build_criteria(row), has_truth=truth is not None)
        return self._drafter.draw_up(question, options, evidence, params, rubric=template.build_rubric(row)), truth

    def _build_params(self, criteria: Sequence[str], *, has_truth: bool) -> object:
        rules = dict(self.order.rules)
        if criteria:
            rules["criteria"] = tuple(criteria)
        if has_truth and self._can_ask_all:
            rules["ask_all"] = True
        return params_for(self.order.procedure, rules)


def _read_rubric(path: Path | None) -> str:
    rubric = read_document(path).strip() if path else ""
    if path and not rubric:
        raise BadInput(f"{path} is empty. Write the rubric in it.")
    limits.at_most(limits.RUBRIC_CHARS, len(rubric), "characters in the rubric", "Give the detail as evidence.")
    return rubric


def _open_table(order: Order, question: str, rubric: str) -> Table:
    """The header must have the question's columns or, if the question is fixed, those of the other placeholders."""
    other_text = "\n".join([*order.options, *order.criteria, rubric])
    required_names = (
        find_names(question, include_code=True)
        or find_names(other_text, include_code=False)
        or find_names(other_text, include_code=True)
    )
    if not required_names:
        raise BadInput(_NO_PLACEHOLDER)
    required_names += [order.truth] if order.truth else []
    return Table(order.file, list(dict.fromkeys(required_names)), ["id", "options", "evidence"])
