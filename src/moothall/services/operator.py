"""What the operator does to the hall in this record, whether or not a server is running."""

import secrets
import socket
from contextlib import suppress
from dataclasses import fields

import sqlalchemy as sa
from pydantic import ValidationError

from moothall.assembly.bylaws import Bylaws, check_bylaws
from moothall.assembly.client import HallClient, Unreachable
from moothall.assembly.content import Proposal
from moothall.assembly.hall import register
from moothall.assembly.hall.books import Books, Hall
from moothall.assembly.standing import OPERATOR, Agent
from moothall.core.errors import BadInput, unknown
from moothall.core.fields import field_name
from moothall.services import home
from moothall.services.settings import load
from moothall.store.codec import codec_of
from moothall.store.hall_tables import addresses


def own_hall() -> Hall:
    """Only the user's own config has a say in the bylaws."""
    table = {field_name(name): value for name, value in load({}, None).tables_of("assembly")[0].items()}
    names = [one.name for one in fields(Bylaws)]
    if strange := table.keys() - set(names):
        raise unknown("setting under [assembly]", min(strange), names)
    try:
        bylaws = codec_of(Bylaws).validate_python(table)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(f"In {home.config_path()}, assembly.{problem['loc'][0]} is wrong: {problem['msg']}.") from None
    check_bylaws(bylaws)
    return Hall(home.record(), bylaws)


def own_addresses(books: Books) -> list[str]:
    """Where its servers on this machine listen, or did until they were killed."""
    return list(books.db.scalars(sa.select(addresses.c.url).where(addresses.c.machine == socket.gethostname())))


async def propose(proposal: Proposal) -> str:
    """Through the running server, whose clerk screens it as it would anyone's. Returns the motion's id."""
    with own_hall().writing() as books:
        urls = own_addresses(books)
        secret = register.enrol(books, Agent(id=OPERATOR, name="the operator", admitted=True, reputation=100, tier=5))
    # One id for all, so that a server which dies before it answers does not make two motions of it.
    body = vars(proposal) | {"message_id": secrets.token_hex(12)}
    for url in urls:
        client = HallClient(url, secret)
        async with client.http:
            # A server that was killed leaves its address behind.
            with suppress(Unreachable):
                return str((await client.post("council/propose", **body))["deliberation_id"])
    raise Unreachable("No server of this hall answers on this machine. Start `moothall serve` first.")
