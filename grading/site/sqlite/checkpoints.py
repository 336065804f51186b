"""Moves SQLite's log into its main file, in a thread of its own.

Else the commit that happens to fill the log does it, and that grader waits for some 80 ms.
"""

import threading
import time
from contextlib import suppress

from django.db import Error, connection

EVERY_SECONDS = 0.5


def start() -> None:
    threading.Thread(target=_keep_up, name="checkpoints", daemon=True).start()


def _keep_up() -> None:
    while True:
        time.sleep(EVERY_SECONDS)
        # It waits for nobody, and what it leaves stays safe in the log.
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
