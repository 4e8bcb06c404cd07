"""Settings, in order: the caller's, MOOTHALL_* variables, the project's file, and the user's config."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.core.events import Endpoint
from moothall.core.fields import field_name
from moothall.core.seat import Effort, provider_of
from moothall.core.text import split_names
from moothall.core.tokens import Price
from moothall.core.verdict import Json
from moothall.intake.data import read_toml
from moothall.intake.folders import up_to_repository
from moothall.services.home import config_path

PROJECT_FILE = "moothall.toml"
# All that a file which comes with a repository may set. Nothing here can name a new place to send anything.
_PROJECT_KEYS = ("models", "spares", "lang", "council", "vote")
_VARIABLES = ("models", "spares", "timeout", "deadline", "max_cost", "lang", "effort", "tracing")


def _listed(value: object) -> object:
    return split_names([value]) if isinstance(value, str) else value


_Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
_Seconds = Annotated[float, Field(gt=0, le=86_400)]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, table: Any) -> Any:
        return {field_name(key): value for key, value in table.items()} if isinstance(table, dict) else table


class _Endpoint(_Table):
    base_url: str
    api_key_env: str | None = None


class _Price(_Table):
    input: _Dollars
    output: _Dollars
    cached_input: _Dollars | None = None


class _Gate(_Table):
    risky_paths: _Names = ()
    exclude: _Names = ()


class ForgeSettings(_Table):
    kind: Literal["local", "github", "gitea"] = "local"
    url: str | None = None
    organisation: Annotated[
        str | None,
        Field(pattern=r"^[A-Za-z0-9][\w.-]*$", validation_alias=AliasChoices("organisation", "organization")),
    ] = None
    token_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] = "MOOTHALL_FORGE_TOKEN"
    private: bool = True


class _Layer(_Table):
    models: _Names = ()
    spares: _Names = ()
    timeout: _Seconds = 300
    deadline: _Seconds | None = None
    max_cost: _Dollars | None = None
    lang: str | None = None
    effort: Effort | None = None
    tracing: bool = False
    endpoints: dict[str, _Endpoint] = {}
    prices: dict[str, _Price] = {}
    context: dict[str, Annotated[int, Field(ge=1024)]] = {}
    concurrency: dict[str, Annotated[int, Field(ge=1, le=limits.CALLS_AT_ONCE)]] = {}
    model_effort: dict[str, Effort] = {}
    council: Json = {}
    assembly: Json = {}
    forge: ForgeSettings = Field(default_factory=ForgeSettings)
    vote: _Gate = Field(default_factory=_Gate)


@dataclass(frozen=True, kw_only=True)
class Settings:
    models: tuple[str, ...]
    spares: tuple[str, ...]
    timeout: float
    deadline: float | None
    max_cost: float | None
    lang: str | None
    effort: Effort | None
    tracing: bool
    endpoints: Mapping[str, Endpoint]
    prices: Mapping[str, Price]
    context: Mapping[str, int]
    concurrency: Mapping[str, int]
    # By model or provider. Empty if a flag or a variable sets `effort`, as those come before the config.
    model_effort: Mapping[str, Effort]
    forge: ForgeSettings
    # The models for a resumed decision's absent seats.
    replacements: tuple[str, ...] = ()
    # Every model that the user has named or configured.
    allowed: tuple[str, ...]
    # The user's config and then the project's, for the tables that procedures read.
    tables: tuple[Json, ...]

    def get_effort(self, model: str) -> Effort | None:
        return self.model_effort.get(model) or self.model_effort.get(provider_of(model)) or self.effort

    def tables_of(self, procedure: str) -> tuple[Json, ...]:
        return tuple(table.get(procedure, {}) for table in self.tables)


def load(given: Mapping[str, object], project_file: Path | None) -> Settings:
    """`given` holds the caller's settings; one that is None or empty is not set."""
    user_file = config_path()
    user = _layer(read_toml(user_file) if user_file.exists() else {}, f"In {user_file}, {{}}")
    variables = {name: value for name in _VARIABLES if (value := os.environ.get(f"MOOTHALL_{name.upper()}"))}
    environment = _layer(variables, "MOOTHALL_{}")
    caller = _layer({name: value for name, value in given.items() if value not in (None, (), [])}, "The setting {}")
    project = _project(project_file)
    allowed = tuple(dict.fromkeys(name for own in (caller, environment, user) for name in (*own.models, *own.spares)))

    def first(name: str) -> Any:
        layer = next((layer for layer in (caller, environment, project) if name in layer.model_fields_set), user)
        value = getattr(layer, name)
        if layer is project and name in ("models", "spares") and (new := [m for m in value if m not in allowed]):
            raise BadInput(
                f"{project_file} names {new[0]!r}, and a repository's file may only choose among your own models. "
                f"Add it to {user_file}, or name your models with --model and --spare."
            )
        return value

    return Settings(
        **{name: first(name) for name in _VARIABLES},
        endpoints={name: Endpoint(entry.base_url, entry.api_key_env) for name, entry in user.endpoints.items()},
        prices={name: Price(entry.input, entry.output, entry.cached_input) for name, entry in user.prices.items()},
        context=user.context,
        concurrency=user.concurrency,
        model_effort={} if caller.effort or environment.effort else user.model_effort,
        forge=user.forge,
        allowed=allowed,
        tables=(user.model_dump(), project.model_dump()),
    )


def find_project_file() -> Path | None:
    return next((file for folder in up_to_repository(Path.cwd()) if (file := folder / PROJECT_FILE).is_file()), None)


def _project(file: Path | None) -> _Layer:
    table = read_toml(file) if file else {}
    if refused := [key for key in table if field_name(key) not in _PROJECT_KEYS]:
        raise BadInput(
            f"{file} sets {refused[0]!r}, and a repository's file may set only {', '.join(_PROJECT_KEYS)}. "
            f"If you trust it, move it to {config_path()}."
        )
    return _layer(table, f"In {file}, {{}}")


def _layer(values: Mapping[str, object], place: str) -> _Layer:
    try:
        return _Layer.model_validate(dict(values))
    except ValidationError as error:
        # Without the value, which may be a key that was put in the wrong place.
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        wrong = (
            "is not a setting. Check its spelling"
            if problem["type"] == "extra_forbidden"
            else f"is wrong: {problem['msg']}"
        )
        if name.endswith((".api_key", ".token")):
            wrong = f"must go. Put it in a variable, and name that in {problem['loc'][-1]}_env"
        raise BadInput(
            f"{place.replace('{}', name.upper() if place.startswith('MOOTHALL') else name)} {wrong}."
        ) from None
