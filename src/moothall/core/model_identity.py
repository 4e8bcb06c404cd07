"""Reduces a model's name to an identity that is the same through every provider and for every dated version."""

import re

from moothall.core.seat import id_of

_PREFIX = re.compile(r"^.*[/\\]|^(?:(?:us|eu|apac|global)\.)?(?:anthropic|meta|amazon|mistral|cohere|openai|qwen)\.")
_DAY = r"(?:0[1-9]|1[0-2])-?[0-3]\d"
_DATE = rf"20\d\d-?{_DAY}|{_DAY}|2[3-9](?:0[1-9]|1[0-2])|(?:0[1-9]|1[0-2])-20\d\d|00\d"
# A release channel, a routing variant, a quantization or a file type.
_VARIANT = (
    r"latest|preview|exp|free|nitro|floor|online|exacto|extended|v[12]-0"
    r"|gguf|mlx|awq|gptq|int[48]|[2-8]bit|(?:mx|nv)?fp[48]|b?f16|(?:ud-)?i?q\d(?:-(?:[k01sml]|x{1,2}[sl]|nl)){0,2}"
)
_SUFFIXES = re.compile(rf"(?:-(?:{_DATE}|{_VARIANT}))+$")
# A file name that does not name its model.
_GENERIC_FILE = re.compile(r"(?<=\w)[/\\](?:ggml-)?model(?:-(?:i?q\d\w*|b?f16))?\.gguf$")
# A router's variant or provider, after `maker/model:`. Ollama puts the model's size there, which is kept.
_ROUTE = re.compile(r"(?<=[^/:]):(?!(?:tiny|mini|small|medium|large)$)[a-z-]+$")
# Anthropic's ids have the version before or after the family, and may write `4` as `4-0`.
_CLAUDE = re.compile(r"^claude-(?=.*?(opus|sonnet|haiku))(?:\1-)?(\d+(?:-[1-9])?)(?:-0)?(?:-\1)?")
_VERSION = re.compile(r"-\d+(?=-|$)")
_MAX_NAME_CHARS = 200


def get_model_identity(model_id: str) -> str:
    """`openai/gpt-5-2025-08-07` and `gpt-5` are both `gpt-5`. `gpt-5-mini` is another model."""
    name = _GENERIC_FILE.sub("", model_id[-_MAX_NAME_CHARS:].lower())
    name = _PREFIX.sub("", _PREFIX.sub("", _ROUTE.sub("", name) if "/" in name else name))
    name = _SUFFIXES.sub("", re.sub(r"[\s._:@-]+", "-", name))
    return _CLAUDE.sub(r"claude-\1-\2", name) or model_id


def is_substitute(requested: str, answered_by: str) -> bool:
    """Whether the reply to `requested`, a full name such as `openai:gpt-5`, came from another model.

    A coding CLI, or a Python object, names no particular model to compare with.
    """
    if requested.startswith("cli:") or not (model_id := id_of(requested)):
        return False
    expected, actual = get_model_identity(model_id), get_model_identity(answered_by)
    if model_id.endswith("-latest") and not _VERSION.search(expected):
        # Such an alias leaves out the version: `gemini-flash-latest` is answered by `gemini-2.5-flash`.
        expected, actual = (_VERSION.sub("", identity) for identity in (expected, actual))
    return expected != actual
