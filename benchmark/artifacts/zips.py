"""Opens an untrusted zip file in bounded memory."""

import zipfile
from typing import IO, Any, cast

MOST_ENTRIES = 500_000
MOST_INDEX_BYTES = 100 << 20
ENTRY = b"PK\x01\x02"


def open_zip(content: IO[bytes]) -> zipfile.ZipFile:
    """The BadZipFile's message can follow 'this cannot be read'."""
    index = _GuardedIndex(content)
    archive = zipfile.ZipFile(cast(IO[bytes], index))
    index.is_read = True
    for member in archive.infolist():
        if member.flag_bits & 0x1:
            raise zipfile.BadZipFile("it has a password")
        # zipfile inflates the other kinds a whole block at a time, however large that gets.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("it is compressed by another method than Deflate")
    return archive


class _GuardedIndex:
    """zipfile takes in the whole list of entries with one read, and makes an object of each."""

    def __init__(self, content: IO[bytes]) -> None:
        self._content, self.is_read = content, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    def read(self, size: int = -1) -> bytes:
        if self.is_read:
            return self._content.read(size)
        if size <= MOST_INDEX_BYTES:
            data = self._content.read(size)
            if data.count(ENTRY) <= MOST_ENTRIES:
                return data
        raise zipfile.BadZipFile(
            f"it lists more than {MOST_ENTRIES:,} entries, or {MOST_INDEX_BYTES >> 20} MiB of "
            "names; leave out dependencies"
        )
