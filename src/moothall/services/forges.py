"""The forges that the user's own config names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from moothall.assembly.forges.gitea import Gitea
from moothall.assembly.forges.github import GitHub
from moothall.assembly.forges.local import LocalForge
from moothall.assembly.forges.protocol import Forge
from moothall.core.errors import BadInput
from moothall.models.network import check_url
from moothall.services import home
from moothall.services.settings import load


def local_forge() -> LocalForge:
    return LocalForge(home.data_folder() / "repositories")


@contextmanager
def forges() -> Iterator[list[Forge]]:
    """The one for new repositories comes first. Projects that began on the hall's own stay there."""
    given = load({}, None).forge
    if given.kind == "local":
        if given.model_fields_set - {"kind"}:
            raise BadInput(f'In {home.config_path()}, [forge] needs kind = "github" or "gitea".')
        yield [local_forge()]
        return
    url = given.url or ("https://github.com" if given.kind == "github" else None)
    if not (url and given.organisation):
        raise BadInput(f"In {home.config_path()}, [forge] needs {'an organisation' if url else 'a url'}.")
    check_url(url)
    token = os.environ.get(given.token_env, "").strip()
    if not (token and token.isascii() and token.isprintable() and " " not in token):
        raise BadInput(f"Put the forge's token, and nothing else, in the variable {given.token_env}.")
    forge = (GitHub if given.kind == "github" else Gitea)(url, given.organisation, token, private=given.private)
    with forge.http:
        yield [forge, local_forge()]
