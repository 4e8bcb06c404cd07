"""What a batch would take, with no call made: the rows that are missing, times what a sample of them takes."""

import random
from dataclasses import dataclass

from moothall.core.errors import BadInput
from moothall.core.verdict import Usage
from moothall.services import rehearsal
from moothall.services.batch.rows import Items
from moothall.services.batch.run import recorded
from moothall.services.bench import Bench
from moothall.services.docket import Docket

_SAMPLE = 50


@dataclass(frozen=True)
class BatchEstimate:
    rows: int
    bad: int
    in_record: int
    agreed: Usage
    split: Usage
    unused_columns: list[str]


async def forecast(items: Items, bench: Bench) -> BatchEstimate:
    bad = missing = 0
    sample: list[Docket] = []
    lot = random.Random(0)
    for item in items:
        if item.docket is None:
            bad += 1
        elif not recorded(item.docket)[1]:
            # Reservoir sampling.
            place, missing = lot.randrange(missing + 1) if missing >= _SAMPLE else missing, missing + 1
            sample[place : place + 1] = [item.docket] * (place < _SAMPLE)
    if bad == items.count:
        raise BadInput(f"No row can be used. {next(iter(items)).problem}")
    estimates = [await rehearsal.estimate(one, bench.open(one, one.opened.all_models)) for one in sample]
    agreed, split = (_scaled([getattr(one, case).usage for one in estimates], missing) for case in ("agreed", "split"))
    return BatchEstimate(items.count, bad, items.count - bad - missing, agreed, split, items.unused_columns)


def _scaled(sample: list[Usage], rows: int) -> Usage:
    def total(name: str) -> float:
        return float(sum(getattr(usage, name) or 0 for usage in sample) * rows / max(len(sample), 1))

    cost = None if any(usage.cost_usd is None for usage in sample) else total("cost_usd")
    return Usage(round(total("calls")), round(total("input_tokens")), round(total("output_tokens")), 0, cost, 0)
