"""Measures the CPU time of redaction, and lists what it withholds from real files.

Usage: python benchmarks/redaction.py            times texts of 8 million characters, and a short text
       python benchmarks/redaction.py PATH...    prints each changed line of the files under PATH, for review
"""

import base64
import random
import string
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from moothall.core.limits import MATERIAL_CHARS
from moothall.intake.redaction import redact_secrets

RANDOM = random.Random(0)


def generate_word(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(RANDOM.choices(alphabet, k=length))


def generate_base64(byte_count: int) -> str:
    return base64.b64encode(RANDOM.randbytes(byte_count)).decode()


def generate_text(generate_part: Callable[[], str]) -> str:
    parts, size = [], 0
    while size < MATERIAL_CHARS:
        parts.append(generate_part())
        size += len(parts[-1])
    return "".join(parts)[:MATERIAL_CHARS]


def generate_lock_entry() -> str:
    name = generate_word(8, string.ascii_lowercase)
    return (
        f'"node_modules/{name}": {{\n  "version": "1.2.3",\n  "resolved": "https://example.org/{name}-1.2.3.tgz",\n'
        f'  "integrity": "sha512-{generate_base64(64)}"\n}},\n'
    )


def format_diff(path: str, text: str) -> str:
    lines = text.split("\n")
    header = f"diff --git a/{path} b/{path}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n"
    return header + "".join(f"+{line}\n" for line in lines)


def generate_workloads() -> Iterator[tuple[str, str, list[str]]]:
    """Yields a description, a filename and the texts."""
    sources = iter(sorted(Path(sysconfig.get_path("purelib")).rglob("*.py")))
    code = generate_text(lambda: next(sources).read_text(errors="replace"))
    small_files = [code[start : start + 4000] for start in range(0, len(code), 4000)]
    yield "ordinary code", "a.py", [code]
    yield "2,000 small files", "a.py", small_files
    yield "a diff of 2,000 files", "-", ["".join(format_diff(f"{n}.py", text) for n, text in enumerate(small_files))]
    yield "one minified line", "a.js", [" ".join(generate_text(lambda: " ".join(code.split())).split())]
    yield "a diff of empty lines", "-", [format_diff("a.py", "\n" * (MATERIAL_CHARS // 2))]
    generators: dict[tuple[str, str], Callable[[], str]] = {
        ("a lock file", "package-lock.json"): generate_lock_entry,
        ("only tokens", "a.txt"): lambda: f"ghp_{generate_word(36)}\n",
        ("only passwords", "a.yml"): lambda: f"{generate_word(6).upper()}_PASSWORD: {generate_word(16)}\n",
        ("only URLs with passwords", "a.txt"): lambda: f"postgres://app:{generate_word(12)}@db/app\n",
        ("a credential file", ".env"): lambda: f"{generate_word(10).upper()}={generate_word(24)}\n",
        ("a private key", "-"): lambda: "-----BEGIN PRIVATE " + f"KEY-----\n{f'{generate_base64(48)}\n' * 25}",
        ("near-miss tokens", "a.txt"): lambda: f"ghp_{generate_word(30)}\n",
        ("near-miss assignments", "a.py"): lambda: f"password = {generate_word(8)}\ntoken = get_token()\n",
        ("repeated keywords", "a.txt"): lambda: "password=token:key=curl ://a:",
        ("one base64 word", "a.txt"): lambda: generate_base64(3000),
    }
    for (description, name), generate_part in generators.items():
        yield description, name, [generate_text(generate_part)]


def measure_seconds(texts: list[str], name: str) -> float:
    start = time.process_time()
    for text in texts:
        redact_secrets(text, name)
    return time.process_time() - start


def print_timings() -> None:
    question = "Which hash should we use for passwords?"
    print(f"first short text: {measure_seconds([question], 'the question') * 1e3:.0f} ms")
    print(f"each later short text: {measure_seconds([question] * 10_000, 'the question') * 100:.0f} µs")
    print(f"loading the rule set: {measure_seconds([generate_word(40)], 'the question'):.2f} s")
    for description, name, texts in generate_workloads():
        print(f"{description}: {measure_seconds(texts, name):.2f} s", flush=True)


def print_changed_lines(roots: list[Path]) -> None:
    file_count = line_count = changed_count = 0
    for path in (path for root in roots for path in (sorted(root.rglob("*")) if root.is_dir() else [root])):
        try:
            text = path.read_text()
        except UnicodeDecodeError, IsADirectoryError:
            continue
        file_count += 1
        line_count += text.count("\n")
        redacted = redact_secrets(text, path.as_posix()).text
        for before, after in zip(text.split("\n"), redacted.split("\n"), strict=True):
            if before != after:
                changed_count += 1
                print(f"{path.name}: {before.strip()[:140]}")
    print(f"{changed_count:,} of {line_count:,} lines changed, in {file_count:,} files")


if __name__ == "__main__":
    if sys.argv[1:]:
        print_changed_lines([Path(argument) for argument in sys.argv[1:]])
    else:
        print_timings()
