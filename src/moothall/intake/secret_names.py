"""Classifies a variable or field name by how likely its value is to be a secret."""

import re
from enum import Enum, auto
from functools import lru_cache


class Sensitivity(Enum):
    ANY_VALUE = auto()
    # Names such as `first_pass` and `reset_password` need a value that resembles a password.
    AMBIGUOUS = auto()
    # Lexers have tokens and dictionaries have keys, so these names need a value that looks generated.
    TOKEN = auto()
    KEY = auto()


_NAME_SEGMENT = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ANY_VALUE_NAME = re.compile(
    r"(?:passw(?:or)?d|passphrase|(?<!old)(?<!old_)pwd|(?<!existing_)(?<!pull_)secret|(?:^|_)psk$"
    r"|(?:require|db|database|sql|pg|postgres|redis|mongo|mq|ssh|ftp|smtp|mail|ldap|wifi|store|key|admin|root|user|auth)"
    r"_?(?:pass|pw)"
    r"|(?:secret|api|access|private|account|master|encryption|signing)_?key)(?:_[a-z]+)?$"
)
# Before `password`, these words name a feature or a message.
_MODIFIERS = ("reset", "forgot", "change", "show", "hide", "hash", "use", "require", "allow", "min", "max", "invalid")
_AMBIGUOUS_NAME = re.compile(rf"(?:^|_)(?:{'|'.join(_MODIFIERS)})_(?:password|secret)$")
_ABBREVIATED_NAME = re.compile(r"(?:^|_)(?:pass|pw)(?:_[a-z]+)?$")
_TOKEN_NAME = re.compile(r"token|(?:^|_)auth|credential")
_PUBLIC_NAME = re.compile(r"(?:pub|public|publishable|site|cache|idempotency|routing|sort|partition|primary)_?key")


def classify_name(name: str) -> Sensitivity | None:
    lowercase = name.lower()
    # The usual name, which needs no regular expression.
    if lowercase.endswith("password") and not lowercase[:-8].rstrip("_.-").endswith(_MODIFIERS):
        return Sensitivity.ANY_VALUE
    return _classify_segments(name)


@lru_cache(maxsize=4096)
def _classify_segments(name: str) -> Sensitivity | None:
    snake_case = "_".join(_NAME_SEGMENT.findall(name)).lower()
    if "key" in snake_case and _PUBLIC_NAME.search(snake_case):
        return None
    if _AMBIGUOUS_NAME.search(snake_case):
        return Sensitivity.AMBIGUOUS
    if _ANY_VALUE_NAME.search(snake_case):
        return Sensitivity.ANY_VALUE
    if _ABBREVIATED_NAME.search(snake_case):
        # An environment variable such as GRAFANA_PASS.
        return Sensitivity.ANY_VALUE if name.isupper() and name != "PW" else Sensitivity.AMBIGUOUS
    if _TOKEN_NAME.search(snake_case):
        return Sensitivity.TOKEN
    return Sensitivity.KEY if "_key" in f"_{snake_case}" else None
