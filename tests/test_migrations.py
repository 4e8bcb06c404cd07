"""A record in an earlier format opens whole."""

import os
from dataclasses import replace

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from workshop import PROJECT, Workshop

import moothall
from moothall.assembly.hall import contributions, views
from moothall.services import home
from moothall.store import database as databases
from moothall.store.record import Search, open_record


def test_from_format_0002(database, tmp_path, monkeypatch, cli):
    """Its rows are those of a record of today, in the columns that there were then."""
    url = os.environ.pop("MOOTHALL_DATABASE_URL", None)
    verdict = moothall.jury("Welche GRÖSSE?", ["a", "b"], models=[moothall.Scripted("a")])
    shop = Workshop()
    done, held = shop.decide(), shop.decide(review={"objection": "Harmful."})
    project, source = shop.approve().project, home.record()
    known = {"proposer": "p", "motion": project.deliberation_id}

    monkeypatch.setenv("MOOTHALL_HOME", str(tmp_path / "old"))
    monkeypatch.setenv("MOOTHALL_DATABASE_URL", url or "")
    engine = databases._postgresql(url) if url else databases._sqlite(tmp_path / "old" / "record.db")
    with engine.begin() as db, source.transaction() as today:
        config, old, new = Config(attributes={"connection": db}), sa.MetaData(), sa.MetaData()
        config.set_main_option("script_location", "moothall.store:migrations")
        command.upgrade(config, "0002")
        old.reflect(db), new.reflect(today)
        for table in (table for table in old.sorted_tables if table.name != "alembic_version"):
            for row in today.execute(new.tables[table.name].select()).mappings():
                db.execute(table.insert(), {name: (known | dict(row))[name] for name in table.c.keys()})  # noqa: SIM118
    engine.dispose()
    open_record.cache_clear()

    assert "3 ballots recount" in cli("verify", verdict.id).out
    assert [one.id for one in home.record().latest(9, Search(words="grösse"))] == [verdict.id]
    shop.hall = replace(shop.hall, record=home.record())
    shop.chores = replace(shop.chores, hall=shop.hall)
    assert shop.show(done.deliberation_id) == done and held.deliberation_id in str(shop.read(views.awaiting, 9))
    shop.wait(0)
    assert done.task.offered_to and shop.show(done.deliberation_id).task.offered_to is None
    shop.write(contributions.claim, "a", done.task.id)
    assert (shop.work().status, shop.project.title, len(shop.project.tasks)) == ("active", PROJECT["title"], 3)
