"""The token that proves over HTTP that the caller is the hall's operator."""

import os
import secrets

from filelock import FileLock

from moothall.core.errors import BadInput
from moothall.services import home
from moothall.services.saving import replace_text, writing

_VARIABLE, _SHORTEST = "MOOTHALL_OPERATOR_TOKEN", 32


def operator_token() -> str:
    """Made once and kept in a private file, so that links outlive a restart. Servers share one through the variable."""
    path = home.data_folder() / "operator.token"
    if not (token := os.environ.get(_VARIABLE, "").strip()):
        with writing(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock"), mode=0o600):
                if not path.exists():
                    replace_text(path, secrets.token_urlsafe(32), private=True)
                token = path.read_text(encoding="utf-8").strip()
    if len(token) < _SHORTEST:
        raise BadInput(f"The operator's token needs {_SHORTEST} characters. Lengthen {_VARIABLE}, or delete {path}.")
    return token


def is_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode(errors="replace"))
