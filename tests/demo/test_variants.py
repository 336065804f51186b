import os
import re
import shutil
from itertools import combinations

import pytest

from grading.demo import variants
from grading.demo.faults import FAULTS


def write(folder, look="tidepool", faults=()):
    for name, content in variants.files(look, faults).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_every_combination_of_faults_applies_and_is_recognised(tmp_path):
    for size in range(len(FAULTS) + 1):
        for faults in combinations(FAULTS, size):
            write(tmp_path, "lantern", faults)

            assert variants.identify(tmp_path) == ("lantern", frozenset(faults))


@pytest.mark.parametrize("look", variants.LOOKS)
def test_a_look_has_its_own_name_and_colours_and_is_recognised(look, tmp_path):
    files = variants.files(look)
    others = [variants.files(other) for other in variants.LOOKS if other != look]

    assert f"<title>{variants.LOOKS[look].title}</title>".encode() in files["static/index.html"]
    assert files["static/theme.css"] not in [other["static/theme.css"] for other in others]
    assert variants.identify(write(tmp_path, look)) == (look, frozenset())


def test_the_order_of_faults_and_repeats_make_no_difference():
    assert variants.files("huddle", [*FAULTS, "data-lost"]) == variants.files(
        "huddle", reversed(FAULTS)
    )


def test_no_file_gives_away_its_origin_or_its_faults():
    telling = re.compile(r"\b(agent|model|claude|demo|planted|fault|bug|broken|first try)", re.I)

    for name, content in variants.files("debrief", FAULTS).items():
        assert not telling.search(f"{name}\n{content.decode()}"), name


def test_line_endings_and_leftovers_in_the_checkout_make_no_difference(tmp_path, monkeypatch):
    expected = variants.files("fireside", FAULTS)
    checkout = write(tmp_path, "hindsight")
    for name in expected:
        (checkout / name).write_bytes((checkout / name).read_bytes().replace(b"\n", b"\r\n"))
    for leftover in ("__pycache__/store.cpython-312.pyc", "data/boards.db", "static/.DS_Store"):
        (checkout / leftover).parent.mkdir(exist_ok=True)
        (checkout / leftover).write_bytes(b"\xff\x00")
    monkeypatch.setattr(variants, "BOARD", checkout)

    assert variants.files("fireside", FAULTS) == expected


def test_unknown_looks_and_faults_are_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"no look named 'beige'.*tidepool"):
        variants.files("beige")
    with pytest.raises(ValueError, match=r"no fault named 'slow'.*data-lost"):
        variants.files("tidepool", ["slow"])


def test_a_patch_that_no_longer_fits_is_an_error():
    with pytest.raises(ValueError, match="no longer fits Dockerfile"):
        FAULTS["build-fails"].plant("FROM scratch\n")


def edit_a_file(folder):
    (folder / "server.py").write_bytes((folder / "server.py").read_bytes() + b"\n")


def add_a_file(folder):
    (folder / "sqlite3.py").touch()


def add_byte_code(folder):
    (folder / "__pycache__").mkdir()
    (folder / "__pycache__" / "store.cpython-312.pyc").touch()


def remove_a_file(folder):
    (folder / "Dockerfile").unlink()


def link_a_file(folder):
    (folder / "server.py").symlink_to((folder / "server.py").rename(folder.parent / "server.py"))


def link_a_folder(folder):
    (folder / "static").symlink_to((folder / "static").rename(folder.parent / "static"))


def make_a_file_a_pipe(folder):
    (folder / "server.py").unlink()
    os.mkfifo(folder / "server.py")


def mix_two_looks(folder):
    (folder / "README.md").write_bytes(variants.files("huddle")["README.md"])


posix = pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")


@pytest.mark.parametrize(
    "change",
    [
        edit_a_file,
        add_a_file,
        add_byte_code,
        remove_a_file,
        mix_two_looks,
        shutil.rmtree,
        pytest.param(link_a_file, marks=posix),
        pytest.param(link_a_folder, marks=posix),
        pytest.param(make_a_file_a_pipe, marks=posix),
    ],
)
def test_a_changed_folder_is_no_longer_bundled(change, tmp_path):
    folder = write(tmp_path / "app")
    assert variants.is_bundled(folder)

    change(folder)

    assert not variants.is_bundled(folder)
