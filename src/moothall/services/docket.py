"""Checks what a caller asks for, and turns it into the opening events of a decision. No model is loaded here."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from moothall.chamber.procedure import Venue
from moothall.core import limits
from moothall.core.chain import digest
from moothall.core.errors import BadInput
from moothall.core.events import Event, Exhibited, Offered, Opened
from moothall.core.language import Language
from moothall.core.minutes import Minutes
from moothall.core.question import Evidence, Option, Question, parse_options
from moothall.core.seat import EMBEDDED, Effort
from moothall.core.text import match, storable
from moothall.core.verdict import Verdict
from moothall.intake.data import read_data
from moothall.intake.evidence import Gathered, Upload, gather
from moothall.intake.folders import up_to_repository
from moothall.intake.unread import describe_unread_content
from moothall.models.keys import Keys
from moothall.models.protocol import Model
from moothall.services.archive import load
from moothall.services.dates import today
from moothall.services.deduplication import compute_deduplication_key
from moothall.services.outcomes import compute_escalation_key
from moothall.services.procedures import params_for, procedure
from moothall.services.redaction import Redactor
from moothall.services.settings import Settings
from moothall.services.terms import Terms, resolve
from moothall.services.track import learned
from moothall.store.codec import codec_of


@dataclass(frozen=True)
class Docket:
    """A decision that is ready to be held."""

    events: Sequence[Event]
    terms: Terms
    settings: Settings
    objects: Mapping[str, Model] = field(default_factory=dict)

    @property
    def opened(self) -> Opened:
        return Minutes(self.events).opened

    def get_efforts(self, models: Iterable[str]) -> dict[str, Effort]:
        """A model keeps the effort that the decision began with, unless this run's caller sets one."""
        stored = {} if self.terms.effort else self.opened.efforts
        return {model: effort for model in models if (effort := stored.get(model) or self.settings.get_effort(model))}

    def amended(self, **changes: Any) -> Docket:
        return replace(self, events=[replace(self.opened, **changes), *self.events[1:]])


class Drafter:
    """Draws up any number of decisions on the same terms. The settings and the track record are read once."""

    def __init__(self, name: str, terms: Terms) -> None:
        self._rules = procedure(name)
        self._terms = terms
        self.settings, self._objects = resolve(terms)
        self._folders = tuple(up_to_repository(Path.cwd()))
        self._learn = cache(learned)
        self._read = cache(read_data)

    def draw_up(
        self, text: str, options: Sequence[str | Option], gathered: Gathered, params: object, rubric: str | None = None
    ) -> Docket:
        """`rubric` is `terms.rubric` with one batch row's cells filled in."""
        rules, terms, settings = self._rules, self._terms, self.settings
        question = Question(storable(text).strip(), parse_options(options), tuple(gathered.parts))
        language = Language.named(settings.lang) if settings.lang else Language.of(question.text)
        venue = Venue(
            models=settings.models,
            allowed=settings.allowed,
            tables=settings.tables_of(rules.name),
            named=bool(terms.models),
            project=() if terms.expect else self._folders,
            root=self._folders[-1],
            read=self._read,
            gate=terms.expect is not None,
            language=language,
            rubric=terms.rubric,
            criteria_templates=terms.criteria_templates,
            has_secret=self._has_secret,
            learn=self._learn,
        )
        plan = rules.plan(question, params, venue)
        question = plan.question or question
        models = plan.models or settings.models
        if terms.expect is not None:
            check_gate(terms.expect, question, rules.implied, models)
        opened = Opened(
            procedure=rules.name,
            rules=rules.rules,
            question=question.text,
            language=language.tag,
            seed=seed_of(terms, question),
            date=today(),
            setup=codec_of(rules.setup).dump_python(plan.setup, mode="json"),
            models=models or (EMBEDDED,),
            pinned=plan.pinned,
            spares=(*settings.spares, *plan.spares),
            objects=tuple(self._objects),
            endpoints=plan.endpoints,
            notices=(*plan.notices, *gathered.notices(language)),
            max_cost=settings.max_cost,
            rubric=terms.rubric if rubric is None else rubric,
            escalation=plan.escalation,
            everyone=plan.everyone,
            is_default_panel=terms.uses_default_panel and not plan.models,
        )
        if plan.idle:
            opened = replace(opened, models=(), spares=())
        docket = Docket(opening(opened, question, settings), terms, settings, self._objects)
        if (plan.once or terms.once) and not plan.idle:
            return docket.amended(matter=compute_deduplication_key(Minutes(docket.events)))
        return docket

    def _has_secret(self, part: Evidence) -> bool:
        keys = Keys(endpoint.api_key_env for endpoint in self.settings.endpoints.values())
        return Redactor(keys).redact_text(part.text, part.name) != part.text


def draw_up(
    name: str,
    text: str,
    options: Sequence[str | Option],
    sources: Sequence[Path | str | Evidence | Upload],
    params: object,
    terms: Terms,
) -> Docket:
    return Drafter(name, terms).draw_up(text, options, gather(sources, terms.within), params)


def draw_up_next(docket: Docket, undecided: Verdict) -> Docket:
    """For the procedure that a decision without consensus goes on to. It is held once, and within the same cap."""
    first, earlier = docket.opened, load(undecided.id)[1]
    assert first.escalation
    terms = replace(
        docket.terms,
        models=[docket.objects.get(model, model) for model in earlier.final_models],
        spares=[docket.objects.get(model, model) for model in first.spares],
        max_cost=first.max_cost and max(first.max_cost - (undecided.usage.cost_usd or 0), 0),
        lang=first.language,
        seed=first.seed,
        rubric=first.rubric,
    )
    params = params_for(first.escalation, {"criteria": earlier.frame.criteria})
    evidence = gather(earlier.question.evidence)
    options = earlier.question.options or earlier.frame.options
    following = Drafter(first.escalation, terms).draw_up(first.question, options, evidence, params)
    notice = Language(first.language).say(
        f"The {first.procedure} {undecided.id} did not decide, in {undecided.usage.calls} calls, so this "
        f"{first.escalation} did. No bound on the error rate covers it.",
        f"{first.procedure} {undecided.id}（{undecided.usage.calls} 次调用）未能作出决定，"
        f"改由 {first.escalation} 裁决；错误率上界不适用于本裁决。",
    )
    return following.amended(
        efforts=first.efforts,
        is_default_panel=first.is_default_panel,
        matter=compute_escalation_key(undecided.id),
        escalated_from=undecided.id,
        notices=(notice, *first.notices),
    )


def keys_of(opened: Opened, settings: Settings) -> Keys:
    return Keys(endpoint.api_key_env for endpoint in (*opened.endpoints, *settings.endpoints.values()))


def opening(opened: Opened, question: Question, settings: Settings) -> list[Event]:
    limits.at_most(limits.MODELS, len(opened.all_models), "models", "Name fewer.")
    redactor, language = Redactor(keys_of(opened, settings)), Language(opened.language)
    question, rubric = redactor.redact_question(question), redactor.redact_text(opened.rubric, "the rubric")
    setup = redactor.redact_setup(opened.setup)
    candidates = (Evidence(option.source or option.label, option.text) for option in question.options)
    unread = describe_unread_content([*question.evidence, *candidates, Evidence("the rubric", rubric)], language)
    efforts = {model: effort for model in opened.all_models if (effort := settings.get_effort(model))}
    notices = tuple(dict.fromkeys((*opened.notices, *redactor.get_notices(language), *unread)))
    opened = replace(
        opened, question=question.text, setup=setup, rubric=rubric, notices=notices, efforts=opened.efforts | efforts
    )
    return [opened, Offered(question.options), *(Exhibited(part.name, part.text) for part in question.evidence)]


def check_gate(expect: str, question: Question, implied: Sequence[str], models: Sequence[str]) -> None:
    labels = [option.label for option in question.options]
    if not labels or not match(expect, [*labels, *implied]):
        raise BadInput(f"--expect {expect!r} is not the label of an option. Give it with --option too.")
    if not models:
        raise BadInput("--expect needs a model that you chose. Name one with --model, or run `moothall setup`.")


def seed_of(terms: Terms, question: Question) -> int:
    if not isinstance(terms.seed, int | None):
        raise BadInput(f"The seed {terms.seed!r} is not a whole number.")
    if terms.seed is None:
        return secrets.randbelow(10**9)
    # With one seed for a whole batch, a model would find the same option first in every row.
    return int(digest([terms.seed, asdict(question)])[:7], 16) if terms.once else terms.seed
