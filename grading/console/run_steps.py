"""A run step by step: its first delivery, and each correction with what it made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from benchmark.artifacts.models import Revision
from benchmark.sandbox.queries import SmokeResult, smoke_results
from benchmark.studies.models import Run, Usage
from benchmark.studies.spend import Spend
from benchmark.transcripts.model_names import contradicting, declared_models
from benchmark.transcripts.models import Transcript
from benchmark.transcripts.reading import Reading, read_files
from grading.console.diffs import Diff, diff_of
from grading.scoring.models import Correction


@dataclass(frozen=True)
class Step:
    title: str
    revision: Revision | None
    transcripts: list[Transcript]
    spend: Spend
    correction: Correction | None = None

    @cached_property
    def reading(self) -> Reading:
        return read_files(self.transcripts)

    @property
    def tools(self) -> list[tuple[str, int]]:
        return self.reading.tools.most_common()

    @cached_property
    def diff(self) -> Diff | None:
        if self.correction is None or self.revision is None:
            return None
        parent = self.revision.parent
        return diff_of(parent.artifact if parent else None, self.revision.artifact)

    @cached_property
    def smoke(self) -> SmokeResult | None:
        return smoke_results([self.revision.pk]).get(self.revision.pk) if self.revision else None


def first_delivery(run: Run) -> Step:
    usage = run.usages.filter(scope=Usage.Scope.DELIVERY).first()
    return Step(
        "First delivery",
        run.revisions.filter(number=0).select_related("artifact").first(),
        list(run.transcripts.filter(owner="")),
        usage.spend if usage else Spend(),
    )


def step_of(correction: Correction) -> Step:
    return Step(
        f"Correction {correction.number}",
        correction.result,
        list(correction.transcripts.all()),
        correction.usage.spend if correction.usage else Spend(),
        correction,
    )


def step_with(transcript: Transcript) -> Step:
    if not transcript.owner:
        return first_delivery(transcript.run)
    correction = transcript.corrections.first()
    return step_of(correction) if correction else Step("A grading", None, [transcript], Spend())


def contradictions(run: Run, readings: Sequence[Reading]) -> list[tuple[str, list[str]]]:
    """Each declared model that a transcript contradicts, with the models that it shows."""
    found = [
        (declared, sorted({used for each in readings for used in contradicting(declared, each)}))
        for declared in declared_models(run)
    ]
    return [(declared, used) for declared, used in found if used]
