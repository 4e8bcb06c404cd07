"""A stored decision as a file, in each of the formats."""

import json
from typing import Literal

from moothall.core.errors import BadInput
from moothall.core.minutes import Minutes
from moothall.core.verdict import Json
from moothall.render import html, markdown
from moothall.render.addresses import remove_addresses
from moothall.services import archive
from moothall.store.record import Stored

Format = Literal["markdown", "html", "json", "adr"]


def exported(decision: str, form: Format, *, evidence: bool) -> str:
    stored, minutes = archive.load(decision)
    if form == "json":
        return json.dumps(archive.export(stored, evidence=evidence), ensure_ascii=False, indent=1) + "\n"
    shown = remove_addresses(minutes)
    if shown.verdict is None:
        raise BadInput(f"{stored.id} has no verdict yet. Resume it, or export it with --format json.")
    if form == "html":
        values = html.decision_values(stored.id, shown, evidence=evidence)
        return html.document(values | _get_audit_values(stored, minutes))
    if form == "adr":
        return markdown.decision_record(shown.verdict, shown)
    return markdown.document(shown.verdict, shown, evidence=evidence)


def page_values(stored: Stored, minutes: Minutes) -> Json:
    return html.decision_values(stored.id, minutes) | _get_audit_values(stored, minutes)


def _get_audit_values(stored: Stored, minutes: Minutes) -> Json:
    """Recounts the ballots, once there is a verdict."""
    return {"audit": archive.audit(stored, minutes) if minutes.verdict else None, "head": stored.head}
