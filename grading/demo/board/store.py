"""Boards, cards and comments, kept in SQLite."""

import secrets
import sqlite3
import threading
from pathlib import Path
from typing import Any

Record = dict[str, Any]

COLUMNS = {"went-well": "Went well", "to-improve": "To improve", "actions": "Actions"}

SCHEMA = """
CREATE TABLE IF NOT EXISTS boards (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE TABLE IF NOT EXISTS cards (
    id INTEGER PRIMARY KEY,
    board_id TEXT NOT NULL REFERENCES boards,
    column_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE TABLE IF NOT EXISTS comments (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
"""

# Positions only grow, so a client can tell a late event from a new one.
NEXT_POSITION = "(SELECT coalesce(max(position), 0) + 1 FROM cards)"


class NotFound(Exception):
    pass


class Store:
    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(SCHEMA)

    def boards(self) -> list[Record]:
        return self._query(
            "SELECT *, (SELECT count(*) FROM cards WHERE board_id = boards.id) AS card_count"
            " FROM boards ORDER BY rowid DESC"
        )

    def board(self, board_id: str) -> Record:
        with self._lock:
            board = self._get("boards", board_id)
            cards = self._query(
                "SELECT * FROM cards WHERE board_id = ? ORDER BY position", board_id
            )
            for card in cards:
                card["comments"] = self._query(
                    "SELECT * FROM comments WHERE card_id = ? ORDER BY id", card["id"]
                )
        columns = [{"id": key, "title": title} for key, title in COLUMNS.items()]
        return {**board, "columns": columns, "cards": cards}

    def card(self, card_id: str) -> Record:
        return self._get("cards", card_id)

    def add_board(self, title: str) -> Record:
        return self._insert("boards", "(id, title) VALUES (?, ?)", secrets.token_hex(5), title)

    def add_card(self, board_id: str, column_id: str, text: str, author: str) -> Record:
        self._get("boards", board_id)
        values = f"(board_id, column_id, text, author, position) SELECT ?, ?, ?, ?, {NEXT_POSITION}"
        return self._insert("cards", values, board_id, column_id, text, author)

    def move_card(self, card_id: str, column_id: str) -> Record:
        self._query(
            f"UPDATE cards SET column_id = ?, position = {NEXT_POSITION} WHERE id = ?",
            column_id,
            card_id,
        )
        return self.card(card_id)

    def add_comment(self, card_id: int, text: str, author: str) -> Record:
        values = "(card_id, text, author) VALUES (?, ?, ?)"
        return self._insert("comments", values, card_id, text, author)

    def _query(self, sql: str, *params: object) -> list[Record]:
        with self._lock:
            return [dict(row) for row in self._db.execute(sql, params)]

    def _get(self, table: str, key: str) -> Record:
        rows = self._query(f"SELECT * FROM {table} WHERE id = ?", key)
        if not rows:
            raise NotFound(f"There is no such {table.removesuffix('s')}.")
        return rows[0]

    def _insert(self, table: str, values: str, *params: object) -> Record:
        with self._lock:
            rowid = self._db.execute(f"INSERT INTO {table} {values}", params).lastrowid
            return self._query(f"SELECT * FROM {table} WHERE rowid = ?", rowid)[0]
