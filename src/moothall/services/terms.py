"""How a caller wants a decision held, and the settings that follow from that."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from moothall.core.errors import BadInput
from moothall.core.events import Event
from moothall.core.seat import Effort
from moothall.core.text import one_line
from moothall.models.protocol import Model
from moothall.models.relay import Relay
from moothall.services import settings as configuration
from moothall.services.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Terms:
    """How a decision is to be held, whatever the procedure. What is not given comes from the settings."""

    models: Sequence[str | Model] = ()
    spares: Sequence[str | Model] = ()
    # On resuming, the models that take over the absent seats.
    replacements: Sequence[str | Model] = ()
    effort: Effort | None = None
    timeout: float | None = None
    deadline: float | None = None
    max_cost: float | None = None
    lang: str | None = None
    seed: int | None = None
    config: Path | None = None
    expect: str | None = None
    on_event: Callable[[Event], None] | None = None
    clarifier: Callable[[str], Awaitable[str]] | None = None
    # Whether a download may report on standard error.
    progress: bool = True
    # The replies for the host's seats. Only a face that has a host gives it.
    relay: Relay | None = None
    # If set, evidence is read only from inside this folder, and never from a file of keys.
    within: Path | None = None
    # Whether the same matter gets its stored verdict, as the rows of a batch do.
    once: bool = False
    rubric: str = ""
    # A batch's criteria, before a row's cells are filled in.
    criteria_templates: Sequence[str] = ()
    # If set, no other model is seated.
    permitted: Sequence[str] | None = None
    # Set by a server whose `models` are its own default, and were not chosen for this decision.
    is_server_default: bool = False

    @property
    def uses_default_panel(self) -> bool:
        return not self.models or self.is_server_default


def resolve(terms: Terms) -> tuple[Settings, dict[str, Model]]:
    """The settings, and the models that were given as objects, by the names that they now have."""
    objects: dict[str, Model] = {}

    def name_of(model: str | Model) -> str:
        if isinstance(model, str):
            return one_line(model)
        if not isinstance(model, Model):
            raise BadInput(f"{model!r} is not a model. Give a name, or an object with an async `reply` method.")
        name = base = one_line(str(getattr(model, "name", type(model).__name__)))
        while name in named or objects.setdefault(name, model) is not model:
            name = f"{base} {len(objects) + 1}" if name == base else f"{name}'"
        return name

    named = [model for model in (*terms.models, *terms.spares, *terms.replacements) if isinstance(model, str)]
    given = {name: getattr(terms, name) for name in ("timeout", "deadline", "max_cost", "lang", "effort")}
    given |= {"models": [name_of(m) for m in terms.models], "spares": [name_of(m) for m in terms.spares]}
    # The change that a gate is judging can edit the project's file.
    project_file = terms.config or (None if terms.expect else configuration.find_project_file())
    replacements = tuple(map(name_of, terms.replacements))
    return replace(configuration.load(given, project_file), replacements=replacements), objects
