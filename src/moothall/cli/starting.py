"""The commands for starting out: `setup` and `doctor`."""

import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from moothall.cli.output import AsJson, Exit, print_result
from moothall.core.errors import MoothallError
from moothall.core.language import Language
from moothall.core.text import split_names
from moothall.core.verdict import Table

if TYPE_CHECKING:
    from moothall.services.discovery import Proposal

_YES = ("y", "yes")


def setup(
    *, yes: Annotated[bool, Parameter(name=["--yes", "-y"], help="Write the proposed panel without asking.")] = False
) -> None:
    """Find your keys, coding CLIs and local models, and propose a panel."""
    import asyncio

    from moothall.services import config_file, discovery
    from moothall.services.home import config_path
    from moothall.services.model_ranking import TABLE

    offers = asyncio.run(discovery.fetch_offers())
    rows = [(offer.provider, offer.found_by, str(offer)) for offer in offers]
    if rows:
        print_result(
            None,
            [Table("Found", ("provider", "by", "offers, with prices for a million tokens"), tuple(rows))],
            as_json=False,
        )
    proposal = discovery.propose_panel(offers)
    if not proposal.models:
        variables = ", ".join(row["keys"][0] for row in TABLE["providers"].values())
        print(f"Nothing to propose. Start Ollama, install a coding CLI, or set one of {variables}.")
        return
    while True:
        text = config_file.with_panel(proposal)
        print(f"\nThis would be {config_path()}:\n\n{text}")
        print(_describe_jury_cost(proposal))
        if len(proposal.models) < 3:
            print("Three models from different families make a more independent panel.")
        answer = "y" if yes else answer_to("Write it? [y]es, [n]o, or [e]dit the models: ")
        if not answer.lower().startswith("e"):
            break
        proposal = replace(
            proposal, models=list(split_names([answer_to("Models, with commas between them: ")])) or proposal.models
        )
    if answer.lower() in _YES:
        config_file.save(text)
        print("Written. `moothall doctor` gets a ballot from each model.")
    else:
        print("Nothing was written. `moothall setup --yes` writes it without asking.")


def _describe_jury_cost(proposal: Proposal) -> str:
    import asyncio

    from moothall.render.facts import dollars
    from moothall.services.panel_cost import EVIDENCE_TOKEN_COUNT, estimate_typical_jury

    subject = f"A typical jury, with {EVIDENCE_TOKEN_COUNT:,} tokens of evidence"
    try:
        estimate = asyncio.run(estimate_typical_jury(proposal))
    except MoothallError as error:
        return f"{subject}: cost unknown. {error}"
    costs = (estimate.agreed.usage.cost_usd, estimate.split.usage.cost_usd)
    if None in costs:
        return f"{subject}: cost unknown, because a model has no known price. [prices] in the config can set one."
    agreed, split = (dollars(cost, Language("en")) for cost in costs)
    return f"{subject}: {agreed} if the seats agree, {split} if they split. Long reasoning costs more."


def doctor(
    *,
    model: Annotated[
        list[str] | None, Parameter(name=["--model", "-m"], metavar="NAME", help="Instead of the configured ones.")
    ] = None,
    timeout: Annotated[float | None, Parameter(metavar="SECONDS", help="Seconds to wait for each.")] = None,
    as_json: AsJson = False,
) -> int:
    """Get a real ballot from each configured model: one small call each."""
    from moothall.cli.stopping import run_until_stopped
    from moothall.render.facts import usage_line
    from moothall.services.doctor import examine
    from moothall.services.terms import Terms

    checkups = run_until_stopped(examine(Terms(models=model or (), timeout=timeout)))
    rows = tuple(
        (
            "ok" if c.ok else "FAILED",
            c.model,
            c.finding + (f" ({usage_line(c.usage, Language('en'))})" if c.ok and c.usage else ""),
        )
        for c in checkups
    )
    print_result(
        [asdict(checkup) for checkup in checkups], [Table("", ("", "model", "finding"), rows)], as_json=as_json
    )
    return Exit.OK if all(checkup.ok for checkup in checkups) else Exit.NOT_AS_EXPECTED


def offer_setup() -> bool:
    """On a first run, before the embedded model is downloaded. Returns whether setup was run."""
    import asyncio
    from contextlib import redirect_stdout

    from moothall.models.embedded.weights import Weights
    from moothall.services import discovery

    if Weights.named("local").path.exists():
        return False
    found = [*discovery.find_keys().values(), *(offer.provider for offer in discovery.find_cli_offers() if offer.best)]
    found += ["Ollama"] * bool(asyncio.run(discovery.fetch_ollama_offer()))
    if not found:
        return False
    with redirect_stdout(sys.stderr):
        print(f"No model is configured, and the embedded one is a 5 GB download. Found: {', '.join(found)}.")
        if agreed := agrees_to("Set up a panel from those instead?"):
            setup()
    return agreed


def agrees_to(question: str) -> bool:
    return answer_to(f"{question} [y/N] ").lower() in _YES


def answer_to(question: str) -> str:
    """With nobody there, the answer is no."""
    try:
        return input(question).strip()
    except EOFError:
        print()
        return ""
