import hashlib
import json
import zipfile

import pytest

from grading.exchange.bundles.writing import write_bundle
from tests.support.whole_study import make_whole_study


class Unpacked(dict):
    """A bundle's members, to be changed and packed again with fresh checksums."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            super().__init__({name: archive.read(name) for name in archive.namelist()})
        self.path = path.with_name("changed.zip")

    def records(self, part):
        return [json.loads(line) for line in self[f"study/{part}.jsonl"].splitlines()]

    def change(self, part, **fields):
        """Changes the part's last record."""
        *rest, last = self.records(part)
        text = "".join(json.dumps(each) + "\n" for each in [*rest, last | fields])
        self[f"study/{part}.jsonl"] = text.encode()
        return self

    def pack(self, *, sums=True, folder=""):
        if sums:
            self["SHA256SUMS"] = "".join(
                f"{hashlib.sha256(content).hexdigest()}  {name}\n"
                for name, content in self.items()
                if name != "SHA256SUMS"
            )
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, content in self.items():
                archive.writestr(folder + name, content)
        return self.path


@pytest.fixture
def whole(db, monkeypatch):
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)
    return make_whole_study()


@pytest.fixture
def bundle_of(tmp_path):
    def write(study):
        with (path := tmp_path / f"{study.slug}.zip").open("wb") as file:
            write_bundle(study, file)
        return path

    return write


@pytest.fixture
def unpacked():
    return Unpacked
