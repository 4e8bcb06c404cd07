"""Has one tool decide one question, in that tool's own environment, and prints the seconds that each decision took.

Usage: python contestant.py TOOL URL SIDES TIMES, where SIDES has a letter, a or b, for each member of the panel.
"""

import asyncio
import json
import os
import sys
import time
from pathlib import Path

QUESTION = "Our orders page takes four seconds to load, and the sale starts on Friday. How should we fix it?"
OPTIONS = ["a: Add a database index on customer_id", "b: Put a Redis cache in front of the orders query"]
IN_PROSE = "\n".join([QUESTION, *OPTIONS])


def models(sides):
    return [f"{side}-{number}" for number, side in enumerate(sides)]


def moothall(procedure):
    def make(url, sides):
        from moothall import aio

        runner, panel = asyncio.Runner(), [f"{name}@{url}" for name in models(sides)]

        def decide():
            verdict = runner.run(getattr(aio, procedure)(QUESTION, OPTIONS, models=panel))
            assert verdict.choice and "absent" not in {seat.status for seat in verdict.seats}

        return decide

    return make


def llm_council(url, sides):
    gateway = {"providers": {"openrouter": {"base_url": f"{url}/chat/completions"}}}
    Path(config := f"council-{os.getpid()}.yaml").write_text(json.dumps({"council": {"gateways": gateway}}))
    names = [f"maker{number}/{name}" for number, name in enumerate(models(sides))]
    settings = {
        "CONFIG": config,
        "TELEMETRY": "off",
        "OFFLINE": "true",
        "CHAIRMAN": names[0],
        "NORMALIZER_MODEL": names[0],
    }
    settings["MODELS"] = ",".join(names)
    os.environ.update({f"LLM_COUNCIL_{name}": value for name, value in settings.items()}, OPENROUTER_API_KEY="none")
    from llm_council import consult_council

    runner = asyncio.Runner()

    def decide():
        result = runner.run(consult_council(IN_PROSE, models=names, bypass_cache=True))
        assert result.metadata["status"] == "complete" and result.synthesis, result.metadata

    return decide


def aragora(url, sides):
    os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
    from aragora_debate import Arena
    from aragora_debate.agents import OpenAIAgent

    agents, runner = (
        [OpenAIAgent(f"juror{number}", name) for number, name in enumerate(models(sides))],
        asyncio.Runner(),
    )

    def decide():
        assert runner.run(Arena(IN_PROSE, agents).run()).consensus_reached

    return decide


TOOLS = {"jury": moothall("jury"), "poll": moothall("poll"), "llm-council-core": llm_council, "aragora-debate": aragora}

if __name__ == "__main__":
    tool, url, sides, times = sys.argv[1:]
    decide, seconds = TOOLS[tool](url, sides), []
    for _ in range(int(times)):
        started = time.perf_counter()
        decide()
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds))
