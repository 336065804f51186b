"""Checks that every file the page loads, directly or through an import, is in place."""

import re
import sys
from pathlib import Path

STATIC = Path(__file__).parent / "static"
REFERENCE = re.compile(r'"(?:/static|\.)/(\w+\.\w+)"')


def main() -> None:
    names = ["index.html"]
    for name in names:
        path = STATIC / name
        if not path.is_file():
            sys.exit(f"error: asset check failed: static/{name} is missing")
        print(f"ok  static/{name:<12} {path.stat().st_size:>6,} bytes", flush=True)
        found = REFERENCE.findall(path.read_text(encoding="utf-8"))
        names.extend(sorted(set(found) - set(names)))
    print(f"{len(names)} assets checked")


if __name__ == "__main__":
    main()
