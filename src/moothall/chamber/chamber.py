"""What a procedure works with: it frames the question, seats a panel, and asks rounds."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import cycle

from moothall.chamber.ballots import Ballot, schema_of
from moothall.chamber.caller import Task
from moothall.chamber.journal import Journal
from moothall.chamber.masking import Mask, names_of
from moothall.chamber.templates import render
from moothall.chamber.usher import Usher
from moothall.core.chain import digest
from moothall.core.events import Briefed, Called, Cast, Clarified, Framed, Noted, Seated
from moothall.core.option_order import analyze_option_order
from moothall.core.question import Option, Question
from moothall.core.seat import Seat, has_quorum
from moothall.core.text import fold, storable
from moothall.core.tokens import estimate_tokens
from moothall.core.verdict import Check, Json
from moothall.models.protocol import Request
from moothall.models.relay import Awaited

_SHORT_TOKENS = 100
# Puts a question to the user, and returns the answer.
type Clarifier = Callable[[str], Awaitable[str]]


@dataclass(frozen=True)
class Ask[B: Ballot]:
    """A template for one seat, and the form of its answer. It also gets the `question`, and the seat's `options`."""

    seat: Seat
    template: str
    form: type[B]
    values: Mapping[str, object] = field(default_factory=dict)
    # Values that fields are limited to. `choice` is limited to the options, unless it is given here.
    enums: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Chamber:
    def __init__(self, package: str, journal: Journal, usher: Usher, clarifier: Clarifier | None = None) -> None:
        """`package` is the procedure's, where its prompts are."""
        self.decision = journal.id
        self.minutes = journal.minutes
        self.question = self.minutes.question
        self.language = self.minutes.language
        self.models = self.minutes.opened.models
        self.options = self.question.options
        self.notices: list[str] = []
        self.checks: list[Check] = []
        self._package = package
        self._journal = journal
        self._usher = usher
        self._clarifier = clarifier
        self._shared: Briefed | None = None
        self._shared_digest = ""
        self._shared_tokens = 0

    def frame(
        self,
        options: Sequence[Option],
        criteria: Sequence[str] = (),
        reading: str | None = None,
        *,
        ordered: bool = False,
    ) -> None:
        self.options = tuple(options)
        shown = tuple(replace(option, text="") if option.is_document else option for option in options)
        self._journal.add(Framed(reading or self.question.text, shown, tuple(criteria), ordered))
        self._shared = None

    def deal(self, titles: Mapping[str, str]) -> None:
        """Seat the named seats, over the models in turn. One that is already seated keeps its model."""
        seated = {seat.name for seat in self.minutes.seats}
        seats = (Seat(name, model, titles[name]) for name, model in zip(titles, cycle(self.models), strict=False))
        self.seat(seat for seat in seats if seat.name not in seated)
        if idle := self.language.join(m for m in self.models[len(titles) :] if m not in self.models[: len(titles)]):
            self.notice(
                f"There are {len(titles)} seats, so {idle} had none.", f"只有 {len(titles)} 个席位，{idle} 未入席。"
            )

    def seat(self, seats: Iterable[Seat]) -> None:
        self._journal.add(Seated(tuple(seats)))

    @property
    def present(self) -> list[Seat]:
        """A seat that has failed once is asked no more."""
        return [seat for seat in self.minutes.seats if seat.name not in self._usher.absent]

    @property
    def quorate(self) -> bool:
        return has_quorum(len(self.present), len(self.minutes.seats))

    def clerk(self, name: str) -> Seat:
        """A seat that serves the panel and has no vote, on a model that has shown that it answers, if one has."""
        working = [self._usher.model_of(seat.name, seat.model) for seat in self.present]
        return Seat(name, (working or self.models)[0])

    def note(self, name: str, facts: Json) -> None:
        self._journal.add(Noted(name, facts))

    def notice(self, english: str, chinese: str) -> None:
        """Something that the reader must know before trusting the verdict."""
        self.notices.append(self.language.say(english, chinese))

    def date_in(self, days: int) -> str:
        """A model is asked for a number of days, since it does not know the date."""
        return (date.fromisoformat(self.minutes.opened.date) + timedelta(days=days)).isoformat()

    def check_in(self, days: int, text: str) -> None:
        """Something for `due` to bring up."""
        self.checks.append(Check(self.date_in(days), text))

    def cost_of(self, model: str) -> float | None:
        """About what a short ballot from it costs here, by its price list."""
        self._brief()
        price = self._usher.backends[model].price(self._shared_tokens)
        return price.of(self._shared_tokens + _SHORT_TOKENS, _SHORT_TOKENS) if price else None

    def warn_of_likeness(self, models: Sequence[str]) -> None:
        """Say so if the voters, whose models are listed, are less independent or able than their number suggests."""
        model, seats = Counter(models).most_common(1)[0]
        if self.minutes.all_small(set(models)):
            self.notice(
                "Only a small embedded model sat, so take this as a first look. "
                "Seat stronger ones with --model, or run `moothall setup`.",
                "只有内置的小模型参与，结果仅供初步参考。可用 --model 或 `moothall setup` 换用更强的模型。",
            )
        elif 2 * seats > len(models):
            self.notice(
                f"{model} cast {seats} of the {len(models)} ballots, so they are not independent.",
                f"{len(models)} 张选票中有 {seats} 张出自 {model}，彼此并不独立。",
            )

    def shuffled[T](self, items: Iterable[T], *reader: str) -> list[T]:
        """An order of its own for each reader, and the same one for the same seed."""
        seed = self.minutes.opened.seed
        return [item for _, item in sorted(enumerate(items), key=lambda pair: digest([seed, reader, pair[0]]))]

    def title_of(self, label: str | None) -> str:
        """The option as the user sees it; empty for no option."""
        return next((option.title for option in self.options if option.label == label), "")

    def options_for(self, seat: Seat) -> list[Option]:
        is_fixed = self.minutes.frame.ordered or analyze_option_order(self.question, self.options).is_fixed
        return list(self.options) if is_fixed else self.shuffled(self.options, seat.name)

    def mask(self, identities: Iterable[str]) -> Mask:
        models = self.minutes.opened.all_models
        subject = Question(self.question.text, self.options)
        return Mask([*identities, *(name for model in models for name in names_of(model))], subject)

    async def clarify(self, question: str) -> bool:
        """Put one question to the user, if there is one to ask. Later prompts carry the answer."""
        if self.restore_clarification():
            return True
        if not (self._clarifier and (answer := (await self._clarifier(question)).strip())):
            return False
        self._add_clarification(Clarified(question, storable(answer)))
        return True

    def restore_clarification(self) -> bool:
        """Applies the answer that the user gave in an earlier run or decision. Returns whether there was one."""
        if earlier := self.minutes.ever(Clarified):
            self._add_clarification(earlier[0])
        return bool(earlier)

    def _add_clarification(self, clarified: Clarified) -> None:
        self._journal.add(clarified)
        self._shared = None

    async def round[B: Ballot](self, step: str, asks: Iterable[Ask[B]]) -> dict[str, B]:
        """Ask all at once. Returns the ballots of the seats that cast one, in the order asked."""
        tasks = [(self._task(step, ask), ask.seat.model) for ask in asks]
        if not tasks:
            return {}
        self._journal.add(Called(step, tuple(task.seat for task, _ in tasks)))
        await self._journal.flush()
        awaited: dict[str, tuple[Request, ...]] = {}

        async def fetch(task: Task[B], model: str) -> B | None:
            try:
                return await self._usher.fetch(task, model)
            except Awaited as wait:
                # The other seats are heard out first, as their calls are being paid for.
                awaited[task.seat] = wait.requests
                return None

        async with asyncio.TaskGroup() as group:
            fetching = {task.seat: group.create_task(fetch(task, model)) for task, model in tasks}
        if awaited:
            raise Awaited(*(request for seat in fetching for request in awaited.get(seat, ())))
        return {seat: ballot for seat, done in fetching.items() if (ballot := done.result()) is not None}

    async def ask[B: Ballot](self, step: str, ask: Ask[B]) -> B | None:
        return (await self.round(step, [ask])).get(ask.seat.name)

    async def ask_any[B: Ballot](self, step: str, ask: Ask[B]) -> B | None:
        """For a clerk's work without which there can be no vote: each of the panel's models is tried in turn."""
        models = enumerate(dict.fromkeys([ask.seat.model, *self.models]), 1)
        seats = [Seat(ask.seat.name if number == 1 else f"{ask.seat.name} {number}", model) for number, model in models]
        # On resuming, the one that answered comes first: all that followed rests on its answer.
        answered = {cast.seat for cast in self.minutes.ever(Cast) if cast.step == step}
        for seat in sorted(seats, key=lambda seat: seat.name not in answered):
            if answer := await self.ask(step, replace(ask, seat=seat)):
                return answer
        return None

    def _task[B: Ballot](self, step: str, ask: Ask[B]) -> Task[B]:
        shared = self._brief()
        options = self.options_for(ask.seat)
        values = {
            "question": self.question.text,
            "options": options,
            "ordered": self.minutes.frame.ordered,
            "option_order": analyze_option_order(self.question, self.options),
        }
        prompt = render(self._package, ask.template, **values, **ask.values)
        prompt = f"{prompt}\n{self.language.instruction}"
        schema = schema_of(ask.form, {"choice": [option.label for option in options], **ask.enums})
        return Task(
            step=step,
            seat=ask.seat.name,
            shared=shared,
            shared_tokens=self._shared_tokens,
            prompt=prompt,
            form=ask.form,
            schema=schema,
            aliases={fold(name): o.label for o in options if o.text and not o.is_document for name in (str(o), o.text)},
            digest=digest([self._shared_digest, prompt, schema]),
        )

    def _brief(self) -> str:
        if self._shared is None:
            frame = self.minutes.frame
            values = {"reading": frame.reading, "criteria": frame.criteria, "clarified": self.minutes.of(Clarified)}
            self._shared = Briefed(
                render(self._package, "brief", question=self.question, rubric=self.minutes.opened.rubric, **values)
            )
            if self._shared not in self.minutes.ever(Briefed)[-1:]:
                self._journal.add(self._shared)
            self._shared_digest = digest(self._shared.text)
            self._shared_tokens = estimate_tokens(self._shared.text)
        return self._shared.text
