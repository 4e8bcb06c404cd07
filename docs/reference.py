"""Writes cli.md from the command line's own help. `make docs` runs it."""

from pathlib import Path

from cyclopts.docs import generate_markdown_docs

from moothall.cli import app

PAGE = Path(__file__).with_name("cli.md")
_HEAD = """# Command reference

`make docs` writes this page from what `moothall COMMAND --help` prints. A flag's default is in parentheses.
[Flags, models and settings](settings.md) has the exit codes and the models' names.

"""


def reference() -> str:
    # The list of commands, by group, is the table of contents.
    body = generate_markdown_docs(app, heading_level=2, generate_toc=False, no_root_title=True)
    # GitHub keeps the dashes of a heading in its anchor, and cyclopts does not.
    body = body.replace("#moothall-install-completion", "#moothall---install-completion")
    return f"{_HEAD}{body.strip()}\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
