"""The gallery and the run list in Chromium, with a picture of every app.

Run: pytest -m benchmark tests/performance/gallery.py
"""

import base64
from statistics import median

import pytest
from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.artifacts.models import Revision
from benchmark.probes.models import FILES, Picture
from benchmark.sandbox.models import SmokeTest
from grading.scoring.models import Rating
from tests.support.large_study import fill

pytestmark = [pytest.mark.benchmark, pytest.mark.browser, pytest.mark.usefixtures("no_engine")]

# The page's scripts have run, and every picture in the window is drawn.
USABLE = """async () => {
  const isInView = (image) => image.getBoundingClientRect().top < innerHeight;
  const inView = [...document.images].filter(isInView);
  await Promise.all(inView.map((each) => each.decode()));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return inView.length && window.htmx && performance.now();
}"""
TEXT_AS_WEBP = """() => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 560, height: 350 });
  for (let y = 0; y < 350; y += 30) canvas.getContext("2d").fillText(`Card ${y} `.repeat(9), 9, y);
  return canvas.toDataURL("image/webp", 0.85).split(",")[1];
}"""


def photograph(study, webp):
    now, revisions = timezone.now(), Revision.objects.filter(run__study=study)
    files = dict.fromkeys(FILES, blobs.put(webp))
    SmokeTest.objects.bulk_create(
        SmokeTest(revision=each, mode=mode, status="ready", finished_at=now, headline=mode != "dev")
        for each in revisions
        for mode in ("container", "dev")
    )
    Picture.objects.bulk_create(
        Picture(revision_id=pk, mode=mode, tested_at=now, **files)
        for pk, mode in SmokeTest.objects.values_list("revision", "mode")
    )
    scales = list(study.tasks.get().rating_scales.all())
    rated = (Rating(grading=g, scale=s, value=3) for g in study.gradings.all() for s in scales)
    Rating.objects.bulk_create(rated, ignore_conflicts=True)


@pytest.mark.parametrize(
    ("runs", "path", "target"), [(1_000, "report/gallery/", 1), (10_000, "runs/", 0.6)]
)
def test_it_is_soon_usable(live, new_page, capsys, runs, path, target):
    study, (lead, *_) = fill(runs, 2)
    photograph(study, base64.b64decode(new_page().evaluate(TEXT_AS_WEBP)))
    seconds = []
    for _ in range(7):
        page = live.sign_in(new_page(), lead)  # With an empty cache.
        page.goto(f"{live.url}/studies/{study.slug}/{path}", wait_until="domcontentloaded")
        seconds.append(page.evaluate(USABLE) / 1000)
        page.wait_for_load_state("networkidle")
        page.close()
    with capsys.disabled():
        print(f"\n{median(seconds):.2f} s (target: {target}): {path} of {runs:,} runs, median")
    assert all(seconds)
    assert median(seconds) <= target
