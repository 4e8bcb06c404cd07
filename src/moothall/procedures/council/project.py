"""Reads `.council.yaml` and seat maps, in the form that Council of High Intelligence gives them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from moothall.chamber.procedure import Venue
from moothall.core.errors import BadInput
from moothall.core.events import Endpoint
from moothall.core.fields import YES_OR_NO, Fields
from moothall.core.text import split_names
from moothall.procedures.council.model_names import resolve_model
from moothall.procedures.council.names import find_member
from moothall.procedures.council.params import CouncilParams

DEFAULTS_FILE = ".council.yaml"
_KEYS = ("profile", "triad", "members", "chairman", "models", "no_auto_route")
# Short names that those files use for a provider.
_PROVIDER_PREFIXES = {"claude": "anthropic:", "gemini": "google:", "codex": "openai:", "gpt": "openai:"}


@dataclass(frozen=True)
class SeatMap:
    seats: dict[str, str] = field(default_factory=dict)
    fallback: tuple[str, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()


def with_defaults(params: CouncilParams, venue: Venue) -> tuple[CouncilParams, bool]:
    """The caller's parameters over the project's, and whether the seat map is the project's choice."""
    folder = next((folder for folder in venue.project if (folder / DEFAULTS_FILE).is_file()), None)
    if folder is None:
        return params, False
    own_seating = venue.named or params.seat_map or params.auto_route is False
    given = Fields(venue.read(folder / DEFAULTS_FILE), DEFAULTS_FILE)
    given.allow_only(_KEYS)
    if not (params.full or params.triad or params.members or params.profile):
        members = given.get("members") or ()
        names = split_names(map(str, members) if isinstance(members, list | tuple) else [given.text("members")])
        # A panel that is no pair cannot be the default for a duo.
        if not params.duo:
            params = replace(params, triad=given.optional("triad"), members=names, profile=given.optional("profile"))
        elif len(names) == 2:
            params = replace(params, members=names)
    if params.auto_route is None:
        params = replace(params, auto_route=not given.pick("no_auto_route", YES_OR_NO, default=False))
    if not (params.chairman or venue.named) and (wanted := given.optional("chairman")):
        if (chairman := find_model(wanted, venue.allowed)) is None:
            raise _not_allowed(DEFAULTS_FILE, wanted, "--chairman")
        params = replace(params, chairman=chairman)
    if own_seating or not (path := given.optional("models")):
        return params, False
    seat_map = (folder / path).resolve()
    if not seat_map.is_relative_to(venue.project[-1].resolve()):
        raise BadInput(f"{DEFAULTS_FILE} names a seat map outside the project. If you trust it, pass it with --models.")
    return replace(params, seat_map=seat_map), True


def read_seat_map(
    path: Path, panel: Sequence[str], known: Sequence[str], venue: Venue, *, from_project: bool
) -> SeatMap:
    document = Fields(venue.read(path), path.name)
    endpoints: dict[str, Endpoint] = {}

    def model_of(seat: Fields) -> str:
        if "api_key" in seat:
            raise BadInput(f"{seat.where} holds a key. Put it in a variable, and name that in api_key_env.")
        url = (seat.optional("base_url") or "").rstrip("/")
        if url:
            name = f"{seat.text('model')}@{url}"
        else:
            provider = seat.text("provider").lower()
            name = resolve_model(provider, seat.text("model"), venue.allowed, seat.where, allow_cli=not from_project)
        if from_project:
            # So its api_key_env is never read: an address that the user has configured brings its own key.
            if name not in venue.allowed:
                raise _not_allowed(path.name, name, "--models")
        elif url and seat.optional("api_key_env"):
            endpoint = Endpoint(url, seat.optional("api_key_env"))
            if endpoints.setdefault(url, endpoint) != endpoint:
                raise BadInput(f"{seat.where} gives its address another key than an earlier seat does. Use one.")
        return name

    seats = {}
    for name, seat in document.table("seats", "seat").items():
        if (member := find_member(name, known)) is None:
            raise BadInput(f"{path.name} seats {name!r}, who is not a member. `moothall council --list` shows them.")
        if member in panel:
            seats[member] = model_of(seat)
    fallback = (model_of(Fields(document.get("fallback"), "The fallback")),) if document.get("fallback") else ()
    return SeatMap(seats, fallback, tuple(endpoints.values()))


def find_model(name: str, models: Sequence[str]) -> str | None:
    """A model by its whole name, or by a part that starts a word of it: `mini` does not match `gemini`."""
    if name in models:
        return name
    if ":" in name or "@" in name or name == "local":
        return None
    parts = filter(None, (name.lower(), _PROVIDER_PREFIXES.get(name.lower())))
    matches = (model for part in parts for model in models if re.search(rf"(?<![a-z]){re.escape(part)}", model.lower()))
    return next(matches, None)


def _not_allowed(file: str, model: str, flag: str) -> BadInput:
    return BadInput(
        f"{file} names the model {model!r}, and a repository's file may only choose among your own models. "
        f"Add it to your config, or use {flag}."
    )
