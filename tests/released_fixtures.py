"""Installs the record that commit cfded82 wrote, from `tests/released`, as the test's own."""

import json
import lzma
import os
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

RELEASED = Path(__file__).parent / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text("utf-8"))


@pytest.fixture
def released_record(home, config, server):
    """An SQLite record, its repositories, and the input files in the working directory. Returns the decision ids."""
    shutil.copytree(RELEASED / "inputs", ".", dirs_exist_ok=True)
    config(Path("config.toml").read_text().replace("MOCK_URL", server.url))
    (home / "record.db").write_bytes(lzma.decompress((RELEASED / "record.db.xz").read_bytes()))
    shutil.unpack_archive(RELEASED / "repositories.zip", home / "repositories")
    return EXPECTED["ids"]


@pytest.fixture
def released_database(released_record, home, database):
    """The same record on each database. PostgreSQL gets its rows in the tables of migration 0003."""
    if url := os.environ.get("MOOTHALL_DATABASE_URL"):
        copy_record(f"sqlite:///{home / 'record.db'}", url.replace("postgresql:", "postgresql+psycopg:"))
    return released_record


def copy_record(source_url, target_url):
    engines = [sa.create_engine(url, poolclass=sa.NullPool) for url in (source_url, target_url)]
    with engines[0].connect() as source, engines[1].begin() as target:
        alembic_config, metadata = Config(attributes={"connection": target}), sa.MetaData()
        alembic_config.set_main_option("script_location", "moothall.store:migrations")
        command.upgrade(alembic_config, "0003")
        metadata.reflect(target)
        for table in metadata.sorted_tables:
            if table.name == "alembic_version" or not (rows := source.execute(table.select()).mappings().all()):
                continue
            target.execute(table.insert(), rows)
            if (column := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
                target.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
