"""Evidence, as the workbench would have recorded it."""

from benchmark.artifacts import blobs
from tests.support.transcripts import PNG


def record(grading, key, kind, text, content=None, **fields):
    """A picture gets a `content` by default."""
    if kind == "picture":
        fields |= {"blob": blobs.put(content or PNG), "content_type": "image/png"}
    elif content is not None:
        fields |= {"blob": blobs.put(content), "content_type": "text/plain"}
    criterion = grading.run.task.criteria.get(key=key)
    return grading.evidence.create(
        criterion=criterion, kind=kind, text=text, **{"pane": 1} | fields
    )


def record_a_correction(grading, key):
    """The criterion failed, and worked after the grading's first correction."""
    marks = grading.marks.filter(criterion__key=key)
    marks.update(outcome="after-one-correction", failed_rounds=[0], passed_rounds=[1])
    sent = grading.corrections.create(number=1, round=1, state="answered", message="Mend the drag")
    sent.criteria.add(marks.get().criterion)
    record(grading, key, "step", "Dragged 'hello' to 'To improve'")
    record(grading, key, "console", "TypeError: column is null")
    record(grading, key, "request", "PATCH /api/cards/1 answered 500")
    record(grading, key, "picture", "When the correction was written", PNG + b"before")
    record(grading, key, "step", "Dragged 'again' to 'Actions'", round=1)
    record(grading, key, "download", "Downloaded 'board.csv'", b"card\nagain\n", round=1)
    record(grading, key, "picture", "At the mark", PNG + b"after", round=1)


def page_of(grading, key):
    return f"/studies/{grading.study.slug}/marks/g-{grading.uid}/{key}/"
