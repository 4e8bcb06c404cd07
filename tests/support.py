import csv
import json
import os
import random
import sys
import time
from pathlib import Path

import pytest

from moothall import Scripted
from moothall.render.text import plain, verdict_rows
from moothall.services import archive

ROOT = Path(__file__).parent.parent
INPUTS = ROOT / "tests" / "inputs"
COMMAND = [sys.executable, "-m", "moothall"]


def panel(*scripts, **settings):
    """A differently named model for each script: one move, or a list of them."""
    return [
        Scripted(*(script if isinstance(script, list) else [script]), name=f"maker{index}:m-{index}", **settings)
        for index, script in enumerate(scripts)
    ]


def requests(models, step=None):
    return [request for model in models for request in model.requests if step in (None, request.step)]


def text(verdict):
    return plain(verdict_rows(verdict, details=True))


def minutes(verdict):
    return archive.load(getattr(verdict, "id", verdict))[1]


def cases(name):
    lines = (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text().splitlines()
    return [pytest.param(case["input"], case["result"], id=case["name"]) for case in map(json.loads, lines)]


def agrees(result, expected):
    return {key: result[key] for key in expected} == {key: pytest.approx(value) for key, value in expected.items()}


def eventually(condition, seconds=60):
    give_up_at = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up_at, "it never came true"
        time.sleep(0.02)


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def record_votes(path, skills, count=200, *, options="ab", topic="", seed=0):
    """Writes a file of votes by models that are right as often as `skills` says, and err by themselves."""
    lot = random.Random(seed)
    with Path(path).open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["item", "truth", "n_options", "topic", *skills])
        for item in range(count):
            truth, *wrong = lot.sample(options, len(options))
            votes = [truth if lot.random() < skill else lot.choice(wrong) for skill in skills.values()]
            rows.writerow([item, truth, len(options), topic, *votes])
    return path


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
