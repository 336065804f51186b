"""How long a picture holds up a page. Run: pytest -m benchmark -s tests/performance/pictures.py"""

from statistics import median

import pytest

from tests.preview.conftest import app, back_end, bench, grader, launch, new_app  # noqa: F401
from tests.preview.support import at
from tests.support.pane_pictures import EXPECT_PICTURES, TAKE

TARGET_MS = 50
CARDS = """<style>article { display: flex; border: 1px solid }</style><script>
    document.write("<article class=card><b>Card</b><p>Words</p><button>Open</button></article>"
        .repeat(CARDS) + `<style>${".idle:hover { color: red; margin: 0 }".repeat(RULES)}</style>`)
</script>"""
# The longest time for which the page's thread took no message while a picture was made.
WATCH = """() => {
    const { port1, port2 } = new MessageChannel();
    let last = performance.now();
    window.longest = 0;
    port1.onmessage = () => {
        longest = Math.max(longest, performance.now() - last);
        last = performance.now();
        if (window.watching === port1) setTimeout(() => port2.postMessage(0), 1);
    };
    window.watching = port1;
    port2.postMessage(0);
}"""


@pytest.mark.benchmark
@pytest.mark.browser
@pytest.mark.parametrize(("cards", "rules"), [(100, 300), (1_000, 3_000), (25_000, 300)])
def test_a_picture_holds_up_a_page_only_briefly(bench, launch, capsys, cards, rules):  # noqa: F811
    html = CARDS.replace("CARDS", str(cards)).replace("RULES", str(rules))
    frame = bench.open(launch, at("/", html=html))
    bench.page.evaluate(EXPECT_PICTURES, "one")
    times = []
    for _ in range(9):
        frame.evaluate(WATCH)
        pictures, _ = bench.page.evaluate(TAKE, ["one"])
        assert len(pictures) == (cards < 25_000)
        times.append(frame.evaluate("new Promise((end) => setTimeout(() => end(longest), 9))"))
    with capsys.disabled():
        print(f"\n{4 * cards:,} elements: held for {median(times):.0f} ms, target {TARGET_MS}")
    assert median(times) <= TARGET_MS
