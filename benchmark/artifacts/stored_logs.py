"""Agents' logs in or beside a stored artifact, which the version that imported it did not know."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from benchmark.artifacts import blobs, removals, store
from benchmark.artifacts.limits import ARTIFACT_LIMITS
from benchmark.artifacts.models import Artifact, Revision
from benchmark.artifacts.sorting import Sorting
from benchmark.artifacts.store import Entry
from benchmark.artifacts.trees import CLUTTER, File, Tree, insert
from benchmark.inputs import BadInput
from benchmark.transcripts.detect import SUFFIXES, detect_file, detect_unread


class StoredLogs(NamedTuple):
    transcripts: list[Entry]  # What an import would take out today.
    unused: set[str]  # Their paths, and those of chats that the app does not seem to use.


@lru_cache(maxsize=256)  # An artifact never changes.
def logs_in(artifact: Artifact) -> StoredLogs:
    entries = {
        entry.path: entry
        for entry in store.entries(artifact)
        if not entry.link and CLUTTER.isdisjoint(entry.path.split("/"))
    }
    # A damaged file is reported by whatever needs it.
    with suppress(OSError, BadInput):
        if any(map(_is_a_log, entries.values())):
            tree = Tree()
            for path, entry in entries.items():
                insert(tree, path.split("/"), File(blobs.path_of(entry.blob), entry.size), "")
            sorting, apps_own = Sorting(tree, "", ARTIFACT_LIMITS), _put_back_into(artifact)
            unused = {path for path in sorting.unused_logs if entries[path].blob not in apps_own}
            return StoredLogs([entries[p] for p in sorting.transcripts if p in unused], unused)
    return StoredLogs([], set())


def logs_beside(revision: Revision) -> list[Entry]:
    """Those that were left out unread, as a part of an agent's folder."""
    paths = removals.load(revision.removed).paths
    theirs = (each for each in paths if each.reason == removals.Reason.AGENT and not each.put_back)
    files = (file for each in theirs for file in each.files if file.blob)
    return [file for file in files if detect_file(blobs.checked_path(file.blob), file.path)]


def _is_a_log(entry: Entry) -> bool:
    if not entry.path.lower().endswith(SUFFIXES):
        return False
    location = blobs.path_of(entry.blob)
    return bool(detect_file(location, entry.path) or detect_unread(location, entry.path))


def _put_back_into(artifact: Artifact) -> set[str]:
    lists = Revision.objects.filter(artifact=artifact).values_list("removed", flat=True)
    paths = (each for digest in set(lists) for each in removals.load(digest).paths)
    return {file.blob for each in paths if each.put_back for file in each.files}
