"""Measures the CPU time to read tables of two sizes. For a linear reader the ratio is 4, and for a quadratic one 16.

Usage: python benchmarks/tables.py
"""

import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from openpyxl import Workbook

from moothall.core.errors import BadInput
from moothall.intake.tables import Table

SIZES = (5_000, 20_000)


def build_header(size):
    return ["question", *(f"c{index}" for index in range(size))]


def write_wide_csv(path, size):
    path.write_text(",".join(build_header(size)) + "\n" + "x," * size + "x\n")


def write_short_rows(path, size):
    path.write_text(",".join(build_header(size)) + "\n" + "Why?\n" * size)


def write_unclosed_quotes(path, size):
    path.write_text("id,question\n" + 'a","b\n' * size)


def write_long_csv(path, size):
    path.write_text("id,question\n" + '1,"Why,\nthen?"\n' * size)


def write_wide_json_lines(path, size):
    path.write_text("".join(json.dumps({"question": "Why?", name: 1}) + "\n" for name in build_header(size)))


def write_workbook(path, size):
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(["id", "question", "amount"])
    for index in range(size):
        sheet.append([index, "Why?", index / 8])
    workbook.save(path)


def measure_seconds(write_table, size):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table")
        write_table(path, size)
        start = time.process_time()
        with suppress(BadInput):
            for _ in Table(path, ["question"]):
                pass
        return time.process_time() - start


CASES = {
    "CSV, N columns": write_wide_csv,
    "CSV, N columns and N short rows": write_short_rows,
    "CSV, N unclosed quotes": write_unclosed_quotes,
    "CSV, N rows of two lines": write_long_csv,
    "JSON Lines, N distinct keys": write_wide_json_lines,
    "xlsx, N rows": write_workbook,
}

if __name__ == "__main__":
    print(f"| Table | N = {SIZES[0]:,} | N = {SIZES[1]:,} | Ratio |\n|---|---|---|---|")
    for title, write_table in CASES.items():
        # The first call pays for the imports.
        measure_seconds(write_table, 1)
        small, large = (measure_seconds(write_table, size) for size in SIZES)
        print(f"| {title} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)
