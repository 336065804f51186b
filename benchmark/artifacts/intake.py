"""Turns what a run delivered into its artifact, its transcripts and its score sheets."""

import hashlib
import posixpath
import stat
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmark.artifacts import archives, blobs, secret_scan, store
from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.limits import ARTIFACT_LIMITS
from benchmark.artifacts.locations import Place, on_disk, unreadable
from benchmark.artifacts.models import Artifact
from benchmark.artifacts.removals import Reason, Removal, Removed, inner_target, wrapping
from benchmark.artifacts.sorting import Items, Sorting, Taken
from benchmark.artifacts.store import Entry, Folder
from benchmark.artifacts.trees import File, Link, Tree, folders_above, plain_mode
from benchmark.inputs import BadInput, storable
from benchmark.transcripts.detect import detect_file, detect_unread
from benchmark.wording import some


@dataclass(frozen=True)
class StoredFile:
    name: str
    blob: str
    size: int


@dataclass
class Contents:
    """A delivery, sorted and hashed but not yet stored."""

    entries: list[Entry] = field(default_factory=list)
    folders: list[Folder] = field(default_factory=list)
    removed: Removed = field(default_factory=Removed)
    spared: set[str] = field(default_factory=set)  # Entries that look like an agent's or a tool's.
    transcripts: list[StoredFile] = field(default_factory=list)
    sheets: dict[str, File] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    sources: dict[str, Path] = field(default_factory=dict)  # Where each blob's content is.

    def digest(self, file: File) -> str:
        with file.location.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        self.sources[digest] = file.location
        return digest

    def add_transcript(self, name: str, file: File) -> None:
        self.transcripts.append(StoredFile(name[-255:], self.digest(file), file.size))

    def take_transcripts(self, other: "Contents") -> None:
        """Adds the other's transcripts, and takes any copy of them out of the artifact."""
        theirs = {each.blob for each in other.transcripts}
        self.transcripts = [each for each in self.transcripts if each.blob not in theirs]
        self.transcripts += other.transcripts
        root = self.removed.root
        copies = [
            replace(e, path=root + e.path) for e in self.entries if e.size and e.blob in theirs
        ]
        self.removed.paths[:0] = [Removal(each.path, Reason.TRANSCRIPT, [each]) for each in copies]
        self.entries = [each for each in self.entries if not each.size or each.blob not in theirs]
        self.sources |= {blob: other.sources[blob] for blob in theirs}

    def store_blobs(self) -> None:
        """What was left out is stored only beside an artifact, into which it could go back."""
        wanted = {each.blob for each in self.entries} | {each.blob for each in self.transcripts}
        wanted |= self.removed.blobs if self.entries else set()
        for digest in wanted & self.sources.keys():
            if not blobs.is_sound(digest):
                with (location := self.sources[digest]).open("rb") as content:
                    if blobs.put(content) != digest:
                        raise BadInput(f"{location}: this changed while it was read. Try again.")

    def differences(self, stored: list[Entry]) -> tuple[list[str], list[str]]:
        """The paths in which a stored artifact is not this delivery, and spared ones that it lacks.

        What is left out may differ, since a lead puts paths back and earlier versions sorted
        otherwise. So may the app's folder. Modes do not count: Windows and browsers lose them.
        """
        root = self.removed.root
        given = {root + each.path: (each.blob, each.link) for each in self.entries}
        spared = {root + path for path in self.spared}
        out = {each.path for each in self.removed.paths}

        def seen_from(start: str) -> tuple[list[str], list[str]]:
            known = {start + each.path: (each.blob, each.link) for each in stored}
            differing = {path for path, _ in given.items() ^ known.items()}
            lacking = differing & (spared - known.keys())
            excused = {p for p in differing - given.keys() if out & {p, *folders_above(p)}}
            paths = sorted(path.removeprefix(start) for path in differing - lacking - excused)
            return paths, sorted(path.removeprefix(root) for path in lacking)

        starts = [
            root,
            wrapping(given.keys() - spared),
            *(f"{p}/" for p in folders_above(root)),
            "",
        ]
        return min(map(seen_from, dict.fromkeys(starts)), key=lambda found: bool(found[0]))


@dataclass(frozen=True)
class Delivery:
    artifact: Artifact | None  # None where nothing but transcripts and sheets came.
    transcripts: list[StoredFile]
    warnings: list[str] = field(default_factory=list)  # For leads only: they name paths.
    removed: str = ""  # For `Revision.removed`.
    contents: Contents = field(default_factory=Contents)


def read_delivery(path: Path, name: str = "") -> Delivery:
    """Stores a folder, an archive or a lone transcript. Messages call it `name`, if given."""
    with archives.scratch() as scratch:
        contents = sort_delivery(on_disk(path, name), scratch)
        contents.store_blobs()
    if not contents.entries:
        return Delivery(None, contents.transcripts, contents.warnings)
    artifact, removed = store.save(contents.entries, contents.folders), contents.removed.save()
    return Delivery(artifact, contents.transcripts, contents.warnings, removed, contents)


def sort_delivery(place: Place, scratch: Scratch) -> Contents:
    try:
        if place.file is None or archives.is_archive(place.file.location):
            tree = place.opened(scratch, ARTIFACT_LIMITS).tree(ARTIFACT_LIMITS)
            return _contents_of(Sorting(tree, place.label, ARTIFACT_LIMITS), place.label)
        location = place.file.location
        is_read = detect_file(location, place.name)
        if not (is_read or detect_unread(location, place.name)):
            raise BadInput(
                f"{place.label}: this is not a folder, a zip or a tar archive. "
                "Pack the app's folder as .zip or .tar.gz."
            )
        contents = Contents()
        contents.add_transcript(place.name, place.file)
        if not is_read:
            contents.warnings.append(
                f"{place.label}: First Try cannot read this format, so the transcript gives no "
                "tokens or cost."
            )
        return contents
    except OSError as error:
        raise unreadable(str(error.filename or place.label), error) from error


def _contents_of(sorting: Sorting, label: str) -> Contents:
    root, outer = sorting.root, sorting.outer
    contents = Contents(sheets=sorting.sheets, warnings=sorting.warnings)
    for path, file in sorting.transcripts.items():
        contents.add_transcript(path.removeprefix(outer), file)
    # Where no file is for others to read, the modes are those of whoever copied or packed them.
    modes = [item.mode for item in sorting.kept.values() if isinstance(item, File)]
    is_private = not any(mode & stat.S_IROTH for mode in modes)
    files, folders = _listed(contents, sorting.kept, root, is_private)
    contents.folders = store.worth_listing(folders, files)
    if len(contents.folders) > ARTIFACT_LIMITS.files:
        ARTIFACT_LIMITS.refuse(label, f"{ARTIFACT_LIMITS.files:,} folders")
    contents.spared = {path[len(root) :] for path in sorting.spared}

    taken = sorting.taken
    links = {each.path.casefold() for each in files if each.link}
    for entry in files:
        if not entry.link or inner_target(entry.path, entry.link, links):
            contents.entries.append(entry)
        else:
            taken.append(Taken(root + entry.path, Reason.LINK, {}))
            contents.warnings.append(
                f"{label}: the link {entry.path} leads outside, and is left out."
            )
    found = secret_scan.find_in(contents.entries, lambda e: contents.sources[e.blob].read_bytes())
    if paths := list(dict.fromkeys(path for path, _ in found)):
        contents.warnings.append(
            f"{label}: there are keys or passwords in {some(paths)}. The app gets them, and they "
            "are kept out of logs, documentation, exports and bundles. Revoke any that is real."
        )
    order = {reason: place for place, reason in enumerate(Reason)}
    taken.sort(key=lambda each: (order[each.reason], each.path))
    removals = [_removal(contents, each, outer, is_private) for each in taken]
    contents.removed = Removed(root.removeprefix(outer), removals)
    return contents


def _removal(contents: Contents, taken: Taken, outer: str, is_private: bool) -> Removal:
    if not taken.path.startswith(outer):
        return Removal(posixpath.relpath(f"/{taken.path}", f"/{outer}"), taken.reason)
    try:
        files, folders = _listed(contents, taken.items, outer, is_private)
    except OSError:  # What is not the app's must not refuse it.
        files, folders = [], []
    return Removal(
        taken.path[len(outer) :], taken.reason, files, store.worth_listing(folders, files)
    )


def _listed(
    contents: Contents, items: Items, start: str, is_private: bool
) -> tuple[list[Entry], list[Folder]]:
    files, folders = [], []
    for whole_path, item in sorted(items.items()):
        path = whole_path[len(start) :]
        if isinstance(item, File):
            executable = bool(item.mode & stat.S_IXUSR)
            mode = 0 if is_private or item.mode == plain_mode(executable) else item.mode
            files.append(Entry(path, contents.digest(item), item.size, executable, mode=mode))
        elif isinstance(item, Link) and item.target:
            target = "/" if "\0" in item.target else storable(item.target).replace("\\", "/")
            files.append(Entry(path, link=posixpath.normpath(target)))
        elif isinstance(item, Tree):
            folders.append(Folder(path, item.mode | (0o755 if is_private else 0)))
    return files, folders
