"""The flags that the deciding commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from moothall.cli.output import AsJson
from moothall.core.seat import Effort
from moothall.procedures.vote.params import VoteParams

_QUESTION = Group("The question", sort_key=1)
_MODELS = Group("Models and limits", sort_key=2)
_OUTPUT = Group("Output", sort_key=3)

DecisionId = Annotated[str, Parameter(name="ID", help="From the last line of its verdict, or from `moothall list`.")]
AskAll = Annotated[bool, Parameter(name="--all", help="Ask every seat, so that the case can join the track record.")]
MaxError = Annotated[
    float | None, Parameter(metavar="RATE", help="Decide only where the track record supports this error rate.")
]
Topic = Annotated[str, Parameter(metavar="NAME", help="The track record to use, and to add to.")]
Ordered = Annotated[bool, Parameter(help="The options are a scale, and the median decides.")]
Criteria = Annotated[
    list[str] | None, Parameter(name="--criterion", metavar="TEXT", help="Something to judge by; repeat it.")
]


@Parameter(name="*")
@dataclass(kw_only=True)
class Running:
    """For any command that asks seats."""

    spare: Annotated[
        list[str],
        Parameter(group=_MODELS, metavar="NAME", help="A model that takes over a seat whose model has failed."),
    ] = field(default_factory=list)
    timeout: Annotated[
        float | None,
        Parameter(group=_MODELS, metavar="SECONDS", help="Seconds for one seat's answer, retries included (300)."),
    ] = None
    deadline: Annotated[
        float | None, Parameter(group=_MODELS, metavar="SECONDS", help="Seconds for the whole decision.")
    ] = None
    max_cost: Annotated[float | None, Parameter(group=_MODELS, metavar="USD", help="A cap in US dollars.")] = None
    effort: Annotated[
        Effort | None, Parameter(group=_MODELS, help="How long models reason (each model's own default).")
    ] = None
    as_json: Annotated[AsJson, Parameter(group=_OUTPUT)] = False
    quiet: Annotated[bool, Parameter(name=["--quiet", "-q"], group=_OUTPUT, help="Show no progress.")] = False


@Parameter(name="*")
@dataclass(kw_only=True)
class Seating(Running):
    """For any command that starts a decision."""

    model: Annotated[
        list[str],
        Parameter(
            name=["--model", "-m"],
            group=_MODELS,
            metavar="NAME",
            help="PROVIDER:MODEL, MODEL@URL, cli:NAME or local; repeat it.",
        ),
    ] = field(default_factory=list)
    dry_run: Annotated[bool, Parameter(group=_MODELS, help="Print the seats, calls and price, and call no one.")] = (
        False
    )
    seed: Annotated[int | None, Parameter(group=_MODELS, help="The seed of every shuffle.")] = None
    lang: Annotated[str | None, Parameter(group=_OUTPUT, help="The verdict's language (the question's).")] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class Starting(Seating):
    """For any command that is given its evidence."""

    file: Annotated[
        list[str],
        Parameter(
            name=["--file", "-f"],
            group=_QUESTION,
            allow_leading_hyphen=True,
            metavar="PATH",
            help="Evidence: a file, a folder, a glob, or - for standard input; repeat it.",
        ),
    ] = field(default_factory=list)
    config: Annotated[Path | None, Parameter(group=_MODELS, help="The project's file, instead of moothall.toml.")] = (
        None
    )
    expect: Annotated[
        str | None, Parameter(group=_OUTPUT, metavar="LABEL", help="Exit 1 if another option is the decision.")
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class Asking(Starting):
    """For any command that asks a new question."""

    option: Annotated[
        list[str],
        Parameter(
            name=["--option", "-o"],
            group=_QUESTION,
            metavar="TEXT",
            help='An option, or "label: longer text"; repeat it.',
        ),
    ] = field(default_factory=list)
    option_file: Annotated[
        list[str],
        Parameter(
            group=_QUESTION, metavar="PATH", help="An option that is a whole file. Seats know it only by a letter."
        ),
    ] = field(default_factory=list)


@Parameter(name="*")
@dataclass(kw_only=True)
class Voting:
    """For any command that holds an expert vote."""

    domain: Annotated[str | None, Parameter(help="auth, security, data, algorithm or general (detected).")] = None
    experts: Annotated[
        list[str] | None, Parameter(metavar="NAMES", help="Experts with commas between them, or all.")
    ] = None
    mode: Annotated[str, Parameter(help="simple-majority, supermajority (the default) or unanimous.")] = "supermajority"
    require: Annotated[
        list[str] | None, Parameter(metavar="EXPERT", help="An expert whose vote the winner needs; repeat it.")
    ] = None
    criteria: Criteria = None
    escalate: Annotated[bool, Parameter(help="Without consensus, debate and vote again.")] = False
    risky_path: Annotated[
        list[str] | None, Parameter(metavar="PATTERN", help="A path that is always risky, as in .gitignore.")
    ] = None
    exclude: Annotated[
        list[str] | None, Parameter(metavar="PATTERN", help="Files to leave out, as in .gitignore; repeat it.")
    ] = None

    def params(self, *, only_if_risky: bool) -> VoteParams:
        return VoteParams(
            domain=self.domain,
            experts=tuple(self.experts or ()),
            mode=self.mode,
            require=tuple(self.require or ()),
            criteria=tuple(self.criteria or ()),
            escalate=self.escalate,
            only_if_risky=only_if_risky,
            risky_paths=tuple(self.risky_path or ()),
            exclude=tuple(self.exclude or ()),
        )
