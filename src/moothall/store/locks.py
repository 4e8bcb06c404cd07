"""Non-blocking locks between processes, by key. The system releases them when their process ends.

All of a process's locks share one file descriptor or one connection, since a batch holds up to a thousand at once.
"""

import os
import sys
import threading
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import sqlalchemy as sa

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# Without keepalives, PostgreSQL keeps the locks of a machine that lost power for two hours.
_KEEPALIVES = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class KeyLocks:
    """A key is a hexadecimal digest."""

    def __init__(self, engine: sa.Engine, location: Path | str) -> None:
        self._backend = _FileLocks(location) if isinstance(location, Path) else _AdvisoryLocks(engine)
        # Both backends grant a process its own lock a second time.
        self._held: set[str] = set()
        self._mutex = threading.Lock()

    def try_acquire(self, key: str) -> bool:
        with self._mutex:
            if key in self._held or not self._backend.set_lock(int(key[:10], 16), is_locked=True):
                return False
            self._held.add(key)
            return True

    def release(self, key: str) -> None:
        with self._mutex:
            self._held.remove(key)
            self._backend.set_lock(int(key[:10], 16), is_locked=False)

    def is_held_locally(self, key: str) -> bool:
        return key in self._held


class _FileLocks:
    """Locks the byte at the key's offset in an empty file."""

    def __init__(self, database_path: Path) -> None:
        self._path = database_path.with_suffix(".keys")

    @cached_property
    def _file(self) -> BinaryIO:
        return os.fdopen(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)

    def set_lock(self, offset: int, *, is_locked: bool) -> bool:
        file = self._file
        try:
            if sys.platform == "win32":
                file.seek(offset)
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK if is_locked else msvcrt.LK_UNLCK, 1)
            else:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB if is_locked else fcntl.LOCK_UN, 1, offset)
        except BlockingIOError, PermissionError:
            return False
        return True


class _AdvisoryLocks:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._connection: sa.Connection | None = None

    def set_lock(self, number: int, *, is_locked: bool) -> bool:
        function = sa.func.pg_try_advisory_lock if is_locked else sa.func.pg_advisory_unlock
        try:
            if self._connection is None:
                self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                self._connection.exec_driver_sql(_KEEPALIVES)
            return bool(self._connection.scalar(sa.select(function(sa.cast(number, sa.BigInteger)))))
        except sa.exc.DBAPIError:
            # The locks ended with the connection. If the database is down, the caller's next query reports it.
            self._connection = None
            return True
