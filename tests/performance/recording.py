"""What recording adds to a mark and to a grading.

Run: pytest -m benchmark tests/performance/recording.py
"""

from statistics import median

import pytest

from benchmark.artifacts import blobs
from grading.demo import variants
from grading.scoring.models import Evidence
from grading.studies.actions import change_settings
from tests.support.factories import make_person, make_run, make_study
from tests.support.servers import wait_for
from tests.support.workbench import Workbench, add_card, open_new_board

TARGET_MILLISECONDS = 50
TARGET_MEGABYTES = 2
CRITERIA = 14
# From the key to the frame that shows the mark, and to "Saved". Timed in the browser.
STOPWATCH = """() => {
  window.timed = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const since = () => performance.now() - timeStamp;
    const label = document.getElementById("save-state");
    const shown = new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(since()))));
    const saved = new Promise((done) => {
      new MutationObserver(() => label.textContent === "Saved" && done(since())).observe(label, { childList: true });
    });
    resolve(Promise.all([shown, saved]));
  }, { capture: true, once: true }));
}"""  # noqa: E501


def grade(live, page, slug, *, recording):
    """With two panes of a filling board at every mark, which is the most that a rubric asks."""
    study = make_study(slug)
    change_settings(study, actor=None, records_evidence=recording)
    make_run(study, "run", files=variants.files("hindsight"))
    study.tasks.get().criteria.update(panes=2, layer="interface", mode="")
    live.sign_in(page, make_person(f"grader-{slug}", study, "grader"))
    page.goto(f"{live.url}/studies/{slug}/grade/")
    bench = Workbench(page).grade_next()
    bench.wait_for_app()
    open_new_board(bench.pane())
    bench.pane(2).locator("html").evaluate(
        "(_, path) => location.assign(path)", page.locator(".pane-path").first.input_value()
    )
    pictures, times = Evidence.objects.filter(grading__study=study, kind="picture"), []
    for number in range(1, CRITERIA + 1):
        add_card(
            bench.pane(), f"Thought {number}: the review of the release went better than before"
        )
        page.locator("#rubric").focus()
        page.wait_for_timeout(1_000)  # A person looks before marking.
        page.evaluate(STOPWATCH)
        page.keyboard.press("3")
        times.append(page.evaluate("timed"))
        wait_for(lambda number=number: pictures.count() == 2 * number * recording, 60)
    return [median(each) for each in zip(*times, strict=True)]


@pytest.mark.benchmark
@pytest.mark.browser
@pytest.mark.usefixtures("no_engine")
def test_recording_adds_little_to_a_mark_and_to_a_grading(live, new_page, capsys):
    without = grade(live, page := new_page(), "plain", recording=False)
    page.close()
    recorded = grade(live, new_page(), "recorded", recording=True)
    shown, saved = (a - b for a, b in zip(recorded, without, strict=True))
    rows = Evidence.objects.values_list("text", "blob")
    size = sum(len(text.encode()) + (len(blobs.read(blob)) if blob else 0) for text, blob in rows)
    with capsys.disabled():
        print(
            f"\nRecording adds {shown:.0f} ms until a mark is shown and {saved:.0f} ms until it is "
            f"saved, at the median (target: {TARGET_MILLISECONDS} ms; without it they take "
            f"{without[0]:.0f} and {without[1]:.0f} ms). It adds {size / 1e6:.2f} MB to a grading "
            f"of {CRITERIA} criteria in two panes (target: {TARGET_MEGABYTES} MB)."
        )
    assert max(shown, saved) <= TARGET_MILLISECONDS
    assert size <= TARGET_MEGABYTES * 1e6
