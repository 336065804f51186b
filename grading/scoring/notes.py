"""What a grader adds beside the marks: notes, screenshots and ratings."""

from benchmark.artifacts import blobs
from benchmark.studies.models import RatingScale
from grading.scoring import history
from grading.scoring.gradings import changing
from grading.scoring.models import Grading, Screenshot
from grading.scoring.refusals import LONGEST_TEXT, Refused, Stale, typed

LARGEST_SCREENSHOT = 10 * 2**20
# Recognised by content, and only kinds that cannot carry a script.
IMAGE_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
}


def merged(stored: str, text: str, replacing: str) -> str:
    """If another browser has written since `replacing` was shown, both texts are kept."""
    text, replacing = typed(text), typed(replacing[:LONGEST_TEXT])
    if stored in ("", replacing, text):
        return text
    lines = f"\n{stored}\n"
    if replacing and f"\n{replacing}\n" in lines:  # Ours goes on, beside theirs.
        before, _, after = lines.rpartition(f"\n{replacing}\n")
        return typed("\n".join(filter(None, [before[1:], text, after[:-1]])))
    return stored if not text or f"\n{text}\n" in lines else typed(f"{stored}\n{text}")


def write_note(grading: Grading, key: str, text: str, *, replacing: str) -> None:
    """`replacing` is the note that the page began from."""
    with changing(grading) as scorecard:
        mark = scorecard.mark(key)
        before, text = mark.note, merged(mark.note, text, replacing)
        if text == before:
            return
        scorecard.refuse_if_locked(key)
        mark.note = text
        mark.save()
        history.record(grading, grading.grader, "wrote a note", key, before=before, after=text)


def add_screenshot(grading: Grading, key: str, image: bytes) -> None:
    kinds = [kind for start, kind in IMAGE_SIGNATURES.items() if image.startswith(start)]
    if not kinds:
        raise Refused("A screenshot must be a PNG, JPEG or GIF image.")
    if len(image) > LARGEST_SCREENSHOT:
        raise Refused(f"A screenshot can be {LARGEST_SCREENSHOT >> 20} MB at most.")
    blob = blobs.put_durably(image)
    with changing(grading) as scorecard:
        mark = scorecard.mark(key)
        scorecard.refuse_if_locked(key)
        mark.save()
        if mark.screenshots.get_or_create(blob=blob, content_type=kinds[0])[1]:
            history.record(grading, grading.grader, "added a screenshot", key, after=blob)


def remove_screenshot(grading: Grading, blob: str, key: str) -> None:
    with changing(grading) as scorecard:
        scorecard.refuse_if_locked(key)
        shots = Screenshot.objects.filter(mark__grading=grading, mark__criterion__key=key)
        if shots.filter(blob=blob).delete()[0]:
            history.record(grading, grading.grader, "removed a screenshot", key, before=blob)


def rate(grading: Grading, key: str, value: int | None, *, replacing: int | None) -> None:
    """A value of None takes the rating back."""
    with changing(grading) as scorecard:
        scorecard.refuse_if_locked()
        scale = RatingScale.objects.filter(task_id=grading.run.task_id, key=key).first()
        if scale is None or value not in (None, 1, 2, 3, 4, 5):
            raise Refused("A rating is a whole number from 1 to 5, on one of the rubric's scales.")
        before = grading.ratings.filter(scale=scale).values_list("value", flat=True).first()
        if value == before:
            return
        if replacing != before:
            raise Stale("Not saved: that rating was changed in another tab.")
        if value is None:
            grading.ratings.filter(scale=scale).delete()
        else:
            grading.ratings.update_or_create(scale=scale, defaults={"value": value})
        history.record(grading, grading.grader, "rated", key, before=before, after=value)
