"""The council's steps: route, restate, analyse blind, cross-examine, check, take a stance, count, explain."""

from collections.abc import Mapping, Sequence

from moothall.chamber.ballots import Ballot
from moothall.chamber.chamber import Ask, Chamber
from moothall.chamber.framing import as_options
from moothall.chamber.procedure import Procedure
from moothall.core.seat import ABSTAIN, Seat
from moothall.core.verdict import Section
from moothall.procedures.council import ballots, checks, count, verdict
from moothall.procedures.council.digest import DIGEST_CHARS, Peer, digest, fit
from moothall.procedures.council.plan import Setup, plan
from moothall.procedures.council.routing import off_panel, route

# Each member's statements so far, the most important first.
Said = dict[str, list[str]]


async def hold(chamber: Chamber, setup: Setup) -> Sequence[Section]:
    council = _Council(chamber, setup)
    if setup.mode == "duo":
        return await council.hold_duo()

    framings = await council.restate() if setup.mode == "default" else {}
    blind = await council.analyse(framings)
    if chamber.quorate and not chamber.options:
        await council.merge()
    if not chamber.options:
        return ()
    if setup.mode == "default":
        cross = await council.cross_examine()
        if chamber.quorate:
            await council.check(blind, cross)
    await council.take_stances()
    if not chamber.quorate:
        return ()
    return verdict.explain(chamber, setup, await council.ask_chairman(), council.chairman, council.shortened)


class _Council:
    def __init__(self, chamber: Chamber, setup: Setup) -> None:
        self._chamber = chamber
        self._setup = setup
        self._said: Said = {}
        self._stances: dict[str, str] = {}
        self._objections: list[str] = []
        self.shortened = False
        if setup.mode != "duo":
            chamber.note("domain seat", {"member": setup.domain_seat or "none"})
        chamber.frame(chamber.question.options)
        models = chamber.models if setup.auto_route else chamber.models[:1]
        seating = route(list(setup.members), setup.opposites, models, setup.fixed)
        chamber.seat(Seat(name, model, setup.members[name].field) for name, model in seating.items())
        self._independent_chairman = setup.chairman or off_panel(models, list(seating.values()))
        self._mask = chamber.mask(n for name, m in setup.members.items() for n in (name, m.name, *m.aliases))

    @property
    def chairman(self) -> Seat:
        model = self._independent_chairman
        return Seat("chairman", model) if model else self._chamber.clerk("chairman")

    async def restate(self) -> Said:
        restated = await self._round("restatement", "restate", ballots.Restatement, {})
        if checks.diverge([ballot.restatement for ballot in restated.values()]):
            self._chamber.notice(
                "Members understood the question very differently, so it may need rewording.",
                "成员对问题的理解差别很大，问题也许需要重新表述。",
            )
        return {name: [ballot.restatement, ballot.other_framing] for name, ballot in restated.items()}

    async def analyse(self, framings: Said) -> Mapping[str, ballots.Analysis]:
        form = ballots.LeaningAnalysis if self._chamber.options else ballots.Analysis
        blind = await self._round(count.BLIND, "analyse", form, framings, words=self._words(400, 200))
        for name, ballot in blind.items():
            if isinstance(ballot, ballots.LeaningAnalysis):
                self._stances[name] = ballot.choice
            self._said[name] = [self._headline(name, ballot.position), ballot.key_insight, *ballot.points]
        return blind

    async def merge(self) -> None:
        ask = Ask(self._chamber.clerk("clerk"), "merge", ballots.Merge, {"peers": self._peers("merge", "", self._said)})
        if merged := await self._chamber.ask_any("merge", ask):
            self._chamber.frame(as_options(merged.options))

    async def cross_examine(self) -> dict[str, ballots.CrossExamination]:
        cross = await self._round(count.CROSS, "cross", ballots.CrossExamination, self._said)
        unexplained = [name for name, ballot in cross.items() if self._changed_unexplained(name, ballot)]
        if unexplained:
            self._chamber.note("changes not accepted, as they named no flaw", {"members": unexplained})
        for name, ballot in cross.items():
            if name not in unexplained:
                self._stances[name] = ballot.choice
                self._said[name][0] = self._headline(name, ballot.position)
            self._said[name][1:1] = filter(None, [ballot.objection, ballot.new_point])
        return cross

    async def check(self, blind: Mapping[str, ballots.Analysis], cross: Mapping[str, ballots.CrossExamination]) -> None:
        findings = checks.check(blind, cross, {name: self._stances[name] for name in cross})
        self._chamber.note("checks", findings.results)
        if findings.one_kind:
            kind = verdict.evidence_kind(findings.one_kind, self._chamber.language)
            self._chamber.notice(
                f"Over 80% of the evidence is of one kind: {kind}.", f"超过八成的论据属于同一类：{kind}。"
            )
        asks = (
            self._ask(seat, "repair", "repair", ballots.Repair, self._said, failed=failed, majority=findings.majority)
            for seat in self._chamber.present
            if (failed := findings.repairs.get(seat.name))
        )
        for name, repair in (await self._chamber.round("repair", asks)).items():
            if {"dissent", "agreement"} & set(findings.repairs[name]):
                # At most four, and there to be read: they do not compete for space in a digest.
                self._objections.append(fit([self._mask(repair.answer)], DIGEST_CHARS // 8)[0])
            else:
                self._said[name].insert(1, repair.answer)

    async def take_stances(self) -> None:
        values = {"words": self._words(100, 75), "objections": self._objections}
        final = await self._round(count.FINAL, "final", ballots.FinalStance, self._said, **values)
        if unexplained := [name for name, ballot in final.items() if self._changed_unexplained(name, ballot)]:
            names = self._chamber.language.join(unexplained)
            self._chamber.notice(
                f"{names} changed sides at the end without naming a flaw in the earlier view.",
                f"{names} 在最后改变了立场，却没有指出原先论证的缺陷。",
            )
        for name, ballot in final.items():
            self._stances[name] = ballot.choice
            self._said[name][0] = self._headline(name, ballot.position)
        self._said = {name: self._said[name] for name in final}

    async def ask_chairman(self) -> ballots.ShortSynthesis | None:
        form = ballots.Synthesis if self._setup.mode == "default" else ballots.ShortSynthesis
        values = {
            "peers": self._peers("verdict", "", self._said),
            "winner": count.result(self._chamber.minutes).winner,
            "long": self._setup.mode == "default",
        }
        return await self._chamber.ask("verdict", Ask(self.chairman, "chairman", form, values))

    async def hold_duo(self) -> Sequence[Section]:
        chamber = self._chamber
        speeches: list[tuple[str, str]] = []
        for step, words in (("opening", 300), ("reply", 200), (count.CLOSING, 50)):
            form = ballots.LeaningSpeech if step == count.CLOSING and chamber.options else ballots.Speech
            spoken = await self._round(step, "duo", form, {}, words=words, stage=step, speeches=list(speeches))
            speeches += [(f"{self._setup.members[name].name}, {step}", s.position) for name, s in spoken.items()]
        if not chamber.quorate:
            return ()
        ask = Ask(self.chairman, "duo_chairman", ballots.DuoSynthesis, {"speeches": speeches})
        return verdict.explain_duo(chamber, self._setup, await chamber.ask("verdict", ask), self.chairman)

    async def _round[B: Ballot](
        self, step: str, template: str, form: type[B], said: Said, **values: object
    ) -> dict[str, B]:
        """Once quorum is lost, no reply could change the outcome, so none is bought."""
        seats = self._chamber.present if self._chamber.quorate else []
        return await self._chamber.round(
            step, (self._ask(seat, step, template, form, said, **values) for seat in seats)
        )

    def _ask[B: Ballot](
        self, seat: Seat, step: str, template: str, form: type[B], said: Said, **values: object
    ) -> Ask[B]:
        peers = self._peers(step, seat.name, said)
        labels = [peer.label for peer in peers]
        enums = {"disagrees_with": labels, "helped_by": labels}
        if step == count.FINAL:
            enums["choice"] = [*(option.label for option in self._chamber.options_for(seat)), ABSTAIN]
        mine = fit(self._said[seat.name], DIGEST_CHARS // 2)[0] if seat.name in self._said else None
        return Ask(
            seat,
            template,
            form,
            {"member": self._setup.members[seat.name], "peers": peers, "mine": mine, **values},
            enums,
        )

    def _peers(self, step: str, reader: str, said: Said) -> list[Peer]:
        peers = digest(self._chamber, step, reader, said, self._mask)
        self.shortened |= any(peer.shortened for peer in peers)
        return peers

    def _headline(self, name: str, position: str) -> str:
        return f"Stance: {self._stances[name]}. {position}" if name in self._stances else position

    def _changed_unexplained(self, name: str, ballot: ballots.CrossExamination | ballots.FinalStance) -> bool:
        return ballot.choice not in (self._stances.get(name, ballot.choice), ABSTAIN) and not ballot.own_flaw

    def _words(self, default: int, quick: int) -> int:
        return quick if self._setup.mode == "quick" else default


PROCEDURE = Procedure(name="council", rules=1, setup=Setup, plan=plan, hold=hold, count=count.count)
