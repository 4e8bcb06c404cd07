"""Converts a Jupyter notebook to Markdown: each cell, followed by the outputs that Jupyter displays for it."""

import json
import re
from typing import Any

from moothall.intake.unread import format_unread_marker

# Bounds the memory that json.loads uses. A larger notebook is treated as plain text.
_MAX_JSON_VALUES = 3_000_000
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_HTML_NON_TEXT = re.compile(r"<(script|style|svg|iframe)\b.*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)
# In Jupyter's order of preference. An image takes precedence over the last two.
_TEXT_TYPES = ("text/html", "text/markdown", "text/latex", "application/json", "text/plain")


def convert_notebook(text: str) -> str | None:
    """Returns None unless `text` is a well-formed notebook in nbformat 4."""
    if '"nbformat"' not in text or sum(map(text.count, ",[{")) > _MAX_JSON_VALUES:
        return None
    try:
        notebook = json.loads(text)
        if notebook["nbformat"] != 4:
            return None
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
        return "\n\n".join(filter(None, (_convert_cell(cell, language) for cell in notebook["cells"])))
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return None


def _join_lines(value: str | list[str]) -> str:
    return "".join(value).rstrip()


def _convert_cell(cell: dict[str, Any], language: str) -> str:
    source = _join_lines(cell["source"])
    if cell["cell_type"] != "code":
        return "\n".join([source, *(format_unread_marker("attachment") for _ in cell.get("attachments") or ())])
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    outputs = [f"Output:\n{text}" for output in cell.get("outputs", ()) if (text := _convert_output(output))]
    return "\n".join([f"{fence}{language}\n{source}\n{fence}", *outputs]) if source or outputs else ""


def _convert_output(output: dict[str, Any]) -> str:
    match output["output_type"]:
        case "stream":
            return _render_terminal_text(_join_lines(output["text"]))
        case "error":
            return _render_terminal_text("\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}")
        case _:
            return _convert_mime_bundle(output["data"])


def _render_terminal_text(text: str) -> str:
    """Removes colour codes, and text that a carriage return overwrites, such as a progress bar's earlier states."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in _ANSI_ESCAPE.sub("", text).split("\n"))


def _convert_mime_bundle(bundle: dict[str, Any]) -> str:
    text_type = next((media_type for media_type in _TEXT_TYPES if media_type in bundle), None)
    if text_type == "text/html":
        html = _HTML_NON_TEXT.sub(_replace_html_element, _join_lines(bundle[text_type]))
        return re.sub(r">\s+<(?=/?t[dh]\b|/tr>)", "><", html).strip()
    if text_type in ("text/markdown", "text/latex"):
        return _join_lines(bundle[text_type])
    if any(media_type.startswith("image/") for media_type in bundle):
        return format_unread_marker("image")
    if text_type == "application/json":
        return json.dumps(bundle[text_type], ensure_ascii=False)
    lines = [_render_terminal_text(_join_lines(bundle["text/plain"]))] if text_type else []
    if bundle.keys() - {"text/plain"}:
        lines.append(format_unread_marker("interactive output"))
    return "\n".join(lines)


def _replace_html_element(match: re.Match[str]) -> str:
    tag = match[1].lower()
    return "" if tag == "style" else format_unread_marker("image" if tag == "svg" else "interactive output")
