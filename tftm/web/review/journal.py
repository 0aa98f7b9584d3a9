"""The journal: an SQLite file that stores a review as a list of events, which only ever grows."""

import os
import sqlite3
from pathlib import Path

import msgspec

from tftm.errors import UserError
from tftm.web.review.events import AnyEvent

_FORMAT_VERSION = 1
_DECODER = msgspec.json.Decoder(AnyEvent)


class NotSaved(Exception):
    """An event could not be written. The journal is unchanged."""


class Journal:
    """An open journal. Others are locked out until it is closed or this process ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # Create the file for its owner alone. An existing one is not opened here, because
            # closing any descriptor of a file drops this process's lock on it.
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            pass
        except OSError as error:
            raise UserError(f"cannot keep the answers in {path}: {error.strerror}") from None
        try:
            self._database = _open(path)
            self._opened_stat = path.stat()
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(
                    f"another tftm review has {path} open; use its page, or stop it first"
                ) from None
            raise UserError(f"cannot keep the answers in {path}: {error}") from None

    def read(self) -> dict[int, AnyEvent]:
        """Return the events by their numbers, the earliest first."""
        try:
            rows = self._database.execute("SELECT number, event FROM events ORDER BY number")
            return {number: _DECODER.decode(event) for number, event in rows}
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise UserError(f"{self.path} is damaged: {error}") from None

    def append(self, event: AnyEvent) -> int:
        """Write the event, and return its number once it is safely on disk."""
        # SQLite would go on writing to a file that nobody can open again.
        if not (self.path.exists() and os.path.samestat(self.path.stat(), self._opened_stat)):
            raise NotSaved(f"{self.path.name} was moved or replaced; put it back, or start again")
        encoded = msgspec.json.encode(event).decode()
        try:
            cursor = self._database.execute("INSERT INTO events (event) VALUES (?)", [encoded])
        except sqlite3.Error as error:
            raise NotSaved(f"{error}; if the disk is full, make room and try again") from error
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def close(self) -> None:
        self._database.close()


def _open(path: Path) -> sqlite3.Connection:
    """Open and lock the database, and create its table if it is new."""
    database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops at the drive's cache.
        database.execute("BEGIN EXCLUSIVE")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > _FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer tftm; upgrade to go on with it")
        if version == 0:
            database.execute(
                "CREATE TABLE events (number INTEGER PRIMARY KEY, "
                "time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, event TEXT NOT NULL)"
            )
            database.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
        database.execute("COMMIT")
    except BaseException:
        database.close()
        raise
    return database
