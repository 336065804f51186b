"""The corrections that are out with a lead or an agent, and the results that leads upload."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from benchmark.agents.settings import TITLES
from benchmark.agents.turns import OPENING
from benchmark.artifacts import archives, blobs
from benchmark.artifacts.intake import Delivery, StoredFile, read_delivery
from benchmark.inputs import BadInput
from benchmark.studies.models import Route, Run, Study
from benchmark.transcripts.models import Transcript
from benchmark.transcripts.reading import read_files
from grading.scoring.corrections import Answer
from grading.scoring.models import Correction


@dataclass(frozen=True)
class Item:
    correction: Correction
    run: Run
    agent: str
    message: str  # As an automatic correction would be worded, so that the routes are alike.
    conversation: list[Transcript]  # The latest on record for this grading.


def in_flight(study: Study, route: str) -> QuerySet[Correction]:
    sent = Correction.objects.filter(grading__study=study, state=Correction.State.SENT, route=route)
    return sent.select_related("grading__run", "asked_of").order_by("sent_at", "pk")


def waiting(study: Study) -> QuerySet[Correction]:
    return in_flight(study, Route.RELAY).prefetch_related(
        "criteria",
        "grading__run__levels__factor",
        "grading__run__levels__level",
        "grading__run__transcripts",
        "grading__corrections__transcripts",
    )


def item_of(correction: Correction) -> Item:
    grading, run = correction.grading, correction.grading.run
    turns = [[each for each in run.transcripts.all() if not each.owner]]
    answered = sorted(grading.corrections.all(), key=lambda each: each.round or 0)
    turns += [list(each.transcripts.all()) for each in answered]
    conversation = next(filter(None, reversed(turns)), [])
    agent = TITLES.get(run.agent, run.agent)
    return Item(correction, run, agent, OPENING + correction.for_the_agent, conversation)


def read_result(
    artifact: UploadedFile | None, transcripts: Sequence[UploadedFile]
) -> tuple[Answer, list[str]]:
    """Stores the files. Returns them with any warnings about what was left out."""
    with TemporaryDirectory(prefix="firsttry-upload-") as folder:
        path = Path(folder, "upload")
        delivery = Delivery(None, [])
        if artifact:
            delivery = read_delivery(_saved(artifact, path), artifact.name or "The artifact")
            if delivery.artifact is None:
                raise BadInput(f"{artifact.name}: this has no files of an app in it.")
        files = [*delivery.transcripts]
        for upload in transcripts:
            files += _transcripts_in(_saved(upload, path), (upload.name or "transcript")[-255:])
    files = list({file.blob: file for file in files}.values())
    read_files(files)  # Parsed first, so that the database is not locked meanwhile.
    return Answer(delivery.artifact, files), delivery.warnings


def _saved(upload: UploadedFile, path: Path) -> Path:
    with path.open("wb") as copy:
        copy.writelines(upload.chunks())
    return path


def _transcripts_in(path: Path, name: str) -> list[StoredFile]:
    if archives.is_archive(path):
        if found := read_delivery(path, name).transcripts:
            return found
        raise BadInput(f"{name}: this archive has no transcript in it. Is it the artifact?")
    if not (size := path.stat().st_size):
        raise BadInput(f"{name}: this file is empty. Choose the agent's transcript.")
    with path.open("rb") as content:
        return [StoredFile(name, blobs.put(content), size)]
