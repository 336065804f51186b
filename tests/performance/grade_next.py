"""From "Grade next" to a usable app. Run: pytest -m on_demand tests/performance/grade_next.py"""

from statistics import median
from time import perf_counter

import pytest

from benchmark.sandbox.models import Launch
from grading.demo import variants
from tests.support.factories import make_person, make_run, make_study
from tests.support.servers import wait_for

TARGET_SECONDS = 1


@pytest.mark.on_demand
@pytest.mark.browser
@pytest.mark.engine
def test_a_prepared_run_opens_at_once(live, page, capsys):
    study = make_study()
    for look in variants.LOOKS:
        make_run(study, f"run-{look}", files=variants.files(look))
    live.sign_in(page, make_person("grader", study, "grader"))
    page.goto(f"{live.url}/studies/retro/grade/")
    prepared = Launch.objects.filter(owner__startswith="ahead", status="ready")
    field = page.frame_locator("iframe:visible").get_by_label("Board title")
    seconds = []
    for _ in variants.LOOKS:
        wait_for(lambda: prepared.count() == 2, 300)
        started = perf_counter()
        with page.expect_navigation(wait_until="commit"):
            page.evaluate("document.querySelector('#grade-next, [name=passing]').click()")
        while not field.is_visible():  # Playwright's own waits back off to half a second.
            page.wait_for_timeout(10)
        seconds.append(perf_counter() - started)
    with capsys.disabled():
        print(
            f"\n'Grade next' to a usable app: {median(seconds):.2f} s at the median and "
            f"{max(seconds):.2f} s at most (target: {TARGET_SECONDS} s), over {len(seconds)} runs."
        )
    assert max(seconds) <= TARGET_SECONDS
