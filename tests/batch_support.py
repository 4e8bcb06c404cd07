"""Runs `moothall batch` against the mock provider."""

import json
from pathlib import Path

from support import read_rows


def create_runner(cli, server):
    def run_batch(content, *flags, models=("ok", "ok"), output="out.csv", name=None):
        """`content` is CSV text, a list of JSON objects, or None to reuse the file."""
        name = name or ("in.jsonl" if isinstance(content, list) else "in.csv")
        if content is not None:
            text = "\n".join(map(json.dumps, content)) if isinstance(content, list) else content
            Path(name).write_text(text, encoding="utf-8")
        return cli("batch", name, "--out", output, "--json", "--quiet", *server.flags(*models), *flags)

    return run_batch


def read_column(name, path="out.csv"):
    return [row[name] for row in read_rows(path)]


def assert_refused(result, server, expected_message):
    assert result.code == 2
    assert expected_message in result.err
    assert server.seen == []
