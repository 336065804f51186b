"""The one way from the workbench to a grading. Only allow-listed types come back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.core.files.uploadedfile import UploadedFile
from django.http import Http404

from benchmark.artifacts import blobs, temporary
from benchmark.artifacts.intake import Delivery, StoredFile, read_delivery
from benchmark.inputs import BadInput
from benchmark.sandbox import actions as sandbox
from benchmark.studies.models import Mode
from grading.access.permissions import grading_for
from grading.accounts.models import Person
from grading.blinding import own_evidence
from grading.blinding.documents import Documentation
from grading.blinding.findings import Review, file_of
from grading.blinding.logs import unmasked
from grading.blinding.masking import masker_for
from grading.blinding.present import debrief_of, present, present_launches
from grading.blinding.types import (
    BlindDebrief,
    BlindEntry,
    BlindFindings,
    BlindGrading,
    BlindLaunch,
)
from grading.preview.panes import FRAME_ALLOW, FRAME_SANDBOX
from grading.scoring import (
    corrections,
    debriefs,
    evidence,
    gradings,
    kept_findings,
    launches,
    marks,
    notes,
)
from grading.scoring.evidence import OF_THE_PROBE, Reported
from grading.scoring.findings import probings_on_show
from grading.scoring.gradings import once
from grading.scoring.marks import Seen
from grading.scoring.models import Grading, Screenshot
from grading.scoring.refusals import Refused, Stale
from grading.scoring.rules import Scorecard

__all__ = [
    "FRAME_ALLOW",
    "FRAME_SANDBOX",
    "MODES",
    "OwnGrading",
    "Refused",
    "Reported",
    "Seen",
    "Stale",
    "Verdict",
    "once",
]

MODES = Mode.values
CONTROLS = {"restart": sandbox.restart, "replace": sandbox.replace, "reset": sandbox.reset}


@dataclass(frozen=True)
class Verdict:
    # An outcome, "fails" or "clear". A lead's key could be any of these, so on a scale with no
    # corrections an outcome is sent as "outcome:KEY".
    kind: str
    reason: str = ""
    blocked_by: str = ""
    blocks: bool = False
    message: str = ""
    fixed_by: int | None = None


class OwnGrading:
    def __init__(self, person: Person, code: str) -> None:
        self._person = person
        self._grading, self.standing = grading_for(person, code)
        self._outdated = False
        self._written: Scorecard | None = None  # As the commonest writes left it.

    def _to_change(self) -> Grading:
        """Even a write that is refused has it read again, since another tab may be the cause."""
        self._outdated, self._written = True, None
        return self._grading

    def _current(self) -> Grading:
        if self._written:
            return self._written.grading
        if self._outdated:
            self._grading, _ = grading_for(self._person, self._grading.code)
            self._outdated = False
        return self._grading

    def _scorecard(self) -> Scorecard:
        return self._written or Scorecard(self._current())

    def show(self) -> BlindGrading:
        return present(self._scorecard())

    def launches(self) -> list[BlindLaunch]:
        return present_launches(self._current())

    def _reviews(self) -> bool:
        grading = self._grading
        if grading.kind == Grading.Kind.PREVIEW:
            return probings_on_show(grading).exists()
        return grading.findings == Grading.Findings.SHOWN and grading.state == Grading.State.OPEN

    def findings(self) -> BlindFindings | None:
        """None where the grader works without a probe."""
        return Review(self._scorecard()).present() if self._reviews() else None

    def finding_file(self, name: str) -> tuple[bytes, str]:
        return file_of(self._grading, name)

    def documentation(self) -> Documentation | None:
        revision = self._grading.revision
        if revision is None:
            return None
        return Documentation(revision.artifact, self._grading.study)

    def screenshot(self, number: int) -> tuple[bytes, str]:
        shot = Screenshot.objects.filter(mark__grading=self._grading, pk=number).first()
        if shot is None:
            raise Http404
        return blobs.read(shot.blob), shot.content_type

    def evidence(self, after: int) -> list[BlindEntry]:
        rows = self._grading.evidence.filter(~OF_THE_PROBE, pk__gt=after)
        return own_evidence.stored(self._grading, rows.select_related("criterion"))

    def picture(self, number: int) -> tuple[bytes, str]:
        found = self._grading.evidence.filter(~OF_THE_PROBE, kind="picture", pk=number).first()
        if found is None:
            raise Http404
        return blobs.read(found.blob), found.content_type

    def add_evidence(self, reported: Sequence[Reported]) -> tuple[list[BlindEntry], str]:
        """All of it masked, whether or not it was kept, and the reason if it was refused."""
        receipt = evidence.add(self._grading, reported)
        return own_evidence.received(self._grading, receipt), receipt.refusal

    def keep_findings(self, reported: Sequence[Reported]) -> None:
        kept_findings.keep(self._grading, reported)

    def start_launches(self) -> None:
        if self._grading.state == Grading.State.OPEN:
            with gradings.changing(self._to_change(), launching=True) as scorecard:
                launches.start(scorecard)
            self._written = scorecard

    def control_launch(self, mode: str, command: str) -> None:
        with gradings.changing(self._to_change(), launching=True) as scorecard:
            grading = scorecard.grading
            if grading.revision is None or mode not in MODES:
                raise Refused("There is nothing to launch in that mode.")
            launch = sandbox.launch(grading.revision, grading.owner_key, mode)
            if command in CONTROLS:
                CONTROLS[command](launch)

    def judge(self, seen: Seen, verdict: Verdict) -> None:
        grading = self._to_change()
        match verdict.kind:
            case "first-try":
                self._written = marks.first_try(grading, seen)
            case "after-one-correction":
                corrections.after_one_correction(
                    grading, seen, message=verdict.message, fixed_by=verdict.fixed_by
                )
            case "broken" if verdict.blocked_by:
                self._written = marks.blocked(
                    grading,
                    seen,
                    verdict.blocked_by,
                    verdict.reason,
                    blocks_dependents=verdict.blocks,
                )
            case "broken":
                self._written = marks.broken(
                    grading, seen, reason=verdict.reason, blocks_dependents=verdict.blocks
                )
            case "not-judged":
                self._written = marks.not_judged(grading, seen, verdict.reason)
            case "fails":
                self._written = marks.fails(grading, seen)
            case "clear":
                self._written = marks.clear(grading, seen)
            case kind if kind.startswith("outcome:"):
                self._written = marks.as_delivered(
                    grading,
                    seen,
                    kind.removeprefix("outcome:"),
                    reason=verdict.reason,
                    blocked_by=verdict.blocked_by,
                    blocks_dependents=verdict.blocks,
                )
            case _:
                raise Refused("That is not a verdict.")

    def write_note(self, key: str, text: str, replacing: str) -> None:
        notes.write_note(self._to_change(), key, text, replacing=replacing)

    def rate(self, key: str, value: int | None, replacing: int | None) -> None:
        notes.rate(self._to_change(), key, value, replacing=replacing)

    def add_screenshot(self, key: str, image: UploadedFile) -> None:
        notes.add_screenshot(self._to_change(), key, image.read(notes.LARGEST_SCREENSHOT + 1))

    def remove_screenshot(self, key: str, digest: str) -> None:
        notes.remove_screenshot(self._to_change(), digest, key)

    def write_correction(
        self,
        number: int,
        message: str,
        keys: Sequence[str],
        version: int,
        unkept: str = "",
        receipts: Collection[str] = (),
        mode: str = "",
    ) -> None:
        """`unkept` has the originals of the Console's lines that are not stored."""
        whole = unmasked(self._grading, message, unkept)
        corrections.write(
            self._to_change(),
            number,
            message,
            keys,
            version=version,
            unmasked=whole,
            receipts=receipts,
            mode=mode,
        )

    def send_corrections(self) -> None:
        corrections.send(self._to_change())

    def withdraw_correction(self, number: int) -> None:
        corrections.withdraw(self._to_change(), number)

    def attach_result(
        self, number: int, archive: UploadedFile | None, transcript: UploadedFile | None
    ) -> None:
        delivery = self._receive(archive) if archive else Delivery(None, [])
        transcripts = list(delivery.transcripts)
        if transcript:
            name = (transcript.name or "transcript")[-255:]
            transcripts.append(StoredFile(name, blobs.put(transcript), transcript.size or 0))
        answer = corrections.Answer(delivery.artifact, transcripts, removed=delivery.removed)
        corrections.attach(self._to_change(), number, answer)

    def _receive(self, archive: UploadedFile) -> Delivery:
        with temporary.folder() as folder:
            path = folder / "upload"
            with path.open("wb") as copy:
                copy.writelines(archive.chunks())
            try:
                delivery = read_delivery(path, "The corrected artifact")
            except BadInput as error:
                raise Refused(masker_for(self._grading.study).mask(str(error))) from error
        if delivery.artifact is None:
            raise Refused("The corrected artifact has no files of an app in it.")
        return delivery

    def submit(self) -> None:
        self._written = gradings.submit(self._to_change())

    def pass_on(self, text: str) -> None:
        gradings.pass_on(self._to_change(), text)

    def report_could_tell(self, text: str) -> None:
        debriefs.report_could_tell(self._to_change(), text)

    @property
    def is_submitted(self) -> bool:
        return self._grading.state == Grading.State.SUBMITTED

    def debrief(self) -> BlindDebrief:
        return debrief_of(self._grading)

    def finish_debrief(self, guess: str | None) -> None:
        debriefs.finish(self._to_change(), guess)
