"""Starts Hindsight. PORT, HOST and DATA_DIR in the environment configure it."""

import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from routes import Server
from store import Store


def main() -> None:
    logging.basicConfig(
        stream=sys.stdout, level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S"
    )
    # As process 1 in a container, Python would otherwise ignore SIGTERM.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    data_dir = Path(os.environ.get("DATA_DIR", "data"))
    data_dir.mkdir(parents=True, exist_ok=True)
    address = (os.environ.get("HOST", "0.0.0.0"), int(os.environ.get("PORT", "8000")))

    with Server(address, Store(data_dir / "boards.db")) as server, suppress(KeyboardInterrupt):
        logging.info("Hindsight is listening on http://localhost:%d", server.server_address[1])
        server.serve_forever()


if __name__ == "__main__":
    main()
