"""Django's SQLite backend, with the writers of one process waiting in line.

SQLite's own waiting is to sleep and look again, for up to 100 ms at a time and in no order.
That still serves between processes.

With KEEP_IDLE, that many closed connections are kept for the next thread: opening one reads the
whole schema, which takes longer than most jobs do.
"""

import threading
from collections import defaultdict
from functools import lru_cache
from typing import Any
from weakref import WeakSet

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from benchmark import right_of_way

_idle: dict[str, list[Any]] = defaultdict(list)
_turns: dict[str, threading.Lock] = defaultdict(threading.Lock)


@lru_cache(maxsize=256)
def _with_question_marks(query: str) -> str:
    return str(base.FORMAT_QMARK_REGEX.sub("?", query)).replace("%%", "%")


class Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and len(query) < 10_000:  # Longer ones are bulk writes.
            return _with_question_marks(query)
        return str(super().convert_query(query, param_names=param_names))  # type: ignore[misc]


class DatabaseWrapper(base.DatabaseWrapper):
    _turn: "threading.Lock | None" = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        self._cursors: WeakSet[Cursor] = WeakSet()
        try:
            return _idle[str(self.settings_dict["NAME"])].pop()
        except IndexError:
            return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        self._cursors.add(cursor := self.connection.cursor(factory=Cursor))
        return cursor

    def _start_transaction_under_autocommit(self) -> None:
        if self.transaction_mode == "DEFERRED":  # type: ignore[attr-defined]  # It only reads.
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
            return
        right_of_way.give_way()
        turn = _turns[str(self.settings_dict["NAME"])]
        if not turn.acquire(timeout=self.settings_dict["OPTIONS"].get("timeout", 5)):
            raise OperationalError("database is locked")
        self._turn = turn
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

    def _set_autocommit(self, autocommit: bool) -> None:
        """Django calls this at the end of every transaction, however it ended."""
        if autocommit:
            self._end_turn()
        super()._set_autocommit(autocommit)  # type: ignore[misc]

    def _close(self) -> Any:
        idle = _idle[str(self.settings_dict["NAME"])]
        try:
            is_sound = not (self.errors_occurred or self.in_atomic_block)
            if is_sound and len(idle) < self.settings_dict.get("KEEP_IDLE", 0):
                # One that was not read to its end would hold the next user to an old snapshot.
                for cursor in list(self._cursors):
                    cursor.close()
                if not self.connection.in_transaction:
                    return idle.append(self.connection)
            return super()._close()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.release()
