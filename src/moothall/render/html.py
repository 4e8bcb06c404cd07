"""A decision as HTML. The server's page and the exported file are made from the same templates."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from moothall.core.events import Noted
from moothall.core.language import UNDETERMINED
from moothall.core.minutes import Minutes
from moothall.core.text import number, printable, storable
from moothall.core.verdict import Items, Json, Section, Table, Tally
from moothall.render.facts import failed_attempts, frame_sections, usage_line, value_text
from moothall.render.rounds import latest_turns, rounds_of

# The style sheet has so many colours for options.
_COLOURS = 8
_FEW_ITEMS = 5


@cache
def environment(*packages: str) -> Environment:
    """For our templates, and for those in the `templates` folder of other packages."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "moothall.render")]),
        autoescape=True,
        finalize=_tidied,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters |= {"number": number, "text": value_text, "thousands": "{:,}".format, "share": _share}
    return made


@cache
def style() -> str:
    return files("moothall.render").joinpath("static/style.css").read_text("utf-8")


def decision_values(decision: str, minutes: Minutes, *, evidence: bool = True) -> Json:
    """What `decision.html` shows, with a verdict or without."""
    verdict, language, rounds = minutes.verdict, minutes.language, rounds_of(minutes)
    headline, *sections = verdict.sections if verdict else (None,)
    tallies = [one for one in sections if isinstance(one, Tally)]
    dissent = [one for one in sections if getattr(one, "dissent", False)]
    rest = [one for one in sections if one and one not in (*tallies, *dissent)]
    evidence_title = language.say("Evidence", "证据")
    panel = {seat.name: seat for seat in minutes.seats}
    labels = dict.fromkeys([*minutes.labels, *(score.label for tally in tallies for score in tally.scores)])
    return {
        "id": decision,
        "minutes": minutes,
        "opened": minutes.opened,
        "verdict": verdict,
        "say": language.say,
        "lang": "" if language.tag == UNDETERMINED else language.tag,
        "usage": usage_line(verdict.usage, language) if verdict else "",
        "headline": headline,
        "reasons": [one for one in rest if not one.detail],
        "details": [one for one in rest if one.detail and not _is_long(one)],
        "folded": [one for one in rest if one.detail and _is_long(one)],
        "tallies": tallies,
        "dissent": dissent,
        "colours": {label: f"c{index % _COLOURS}" for index, label in enumerate(labels)},
        "panel": panel,
        "rounds": rounds,
        "latest_turns": latest_turns(rounds),
        "votes": [one for one in rounds if any(turn.choice for seat, turn in one.turns.items() if seat in panel)],
        "moved": any(turn.left for one in rounds for turn in one.turns.values()),
        "frame": [
            section for section in frame_sections(minutes)[1:] if not (evidence and section.title == evidence_title)
        ],
        "material": minutes.question.material if evidence else [],
        "notes": minutes.of(Noted),
        "failures": failed_attempts(minutes),
    }


def document(values: Json) -> str:
    """One file, which runs no script and loads nothing."""
    pinned = b64encode(sha256(style().encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{pinned}'; base-uri 'none'; form-action 'none'"
    return environment().get_template("export.html").render(values, style=Markup(style()), policy=policy)


def _is_long(section: Section) -> bool:
    return isinstance(section, Table) or (isinstance(section, Items) and len(section.items) > _FEW_ITEMS)


def _tidied(value: Any) -> Any:
    """No text can reorder the words around it, or hold what UTF-8 cannot."""
    return printable(storable(value)) if isinstance(value, str) and not isinstance(value, Markup) else value


def _share(part: float, whole: float = 1) -> str:
    """As a length in a drawing."""
    return f"{100 * min(max(part / whole, 0), 1) if whole else 0:.2f}%"
