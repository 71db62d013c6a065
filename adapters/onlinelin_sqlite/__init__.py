"""The SQLite store, for the processes of one machine: `sqlite:///file` or `sqlite:////a/path`."""

from onlinelin_sqlite.store import SQLiteStore, open_store

__all__ = ["SQLiteStore", "open_store"]
