"""The tools' arguments. Their descriptions go into the host's context with every message, so they are short."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from moothall.services.rules import Texts

Options = Annotated[Texts, Field(description='Each "label: text". Leave out to have them framed.')]
Files = Annotated[Texts, Field(description="Evidence: files, folders or globs inside the project.")]
Notes = Annotated[str, Field(description="Evidence that is in no file, such as constraints or a diff.")]
Models = Annotated[
    Texts, Field(description='Only if the user names some: their configured ones, or "host" for sub-agents.')
]


class Relayed(BaseModel):
    ticket: str
    reply: Annotated[str | dict[str, Any] | None, Field(description="Unchanged. Null if the sub-agent failed.")]


def as_meant(arguments: dict[str, Any]) -> dict[str, Any]:
    """Without the nulls and empty texts by which a model leaves something out."""
    return {
        name: as_meant(value) if isinstance(value, dict) else value
        for name, value in arguments.items()
        if value is not None and value != ""
    }
