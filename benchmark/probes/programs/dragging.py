"""Dragging as a hand does it, which suits the browser's own drag and drop and libraries alike."""

from playwright.sync_api import Error, Locator


def drag(source: Locator, target: Locator) -> None:
    page = source.page
    target.scroll_into_view_if_needed()
    source.scroll_into_view_if_needed()
    x, y = _middle(source)
    page.mouse.move(x, y)
    page.mouse.down()
    try:
        page.wait_for_timeout(300)  # Some libraries wait for a press to last.
        page.mouse.move(x + 6, y + 6, steps=3)  # And most for it to move a little.
        page.mouse.move(x + 14, y + 10, steps=3)
        page.wait_for_timeout(100)
        if not _is_in_sight(target):
            target.scroll_into_view_if_needed()
        x, y = _middle(target)
        page.mouse.move(x, y, steps=12)
        for nudge in (2, 0):  # The target learns that it is hovered only from a further move.
            page.wait_for_timeout(100)
            page.mouse.move(x, y + nudge)
        page.wait_for_timeout(100)
    finally:
        page.mouse.up()
    page.wait_for_timeout(100)


def _sides(thing: Locator) -> list[tuple[float, float]]:
    """From where to where it can be seen, across and down."""
    box, window = thing.bounding_box(), thing.page.viewport_size
    if not box or not window:
        raise Error("What was to be dragged, or dropped on, does not show.")
    return [
        (max(box["x"], 0), min(box["x"] + box["width"], window["width"])),
        (max(box["y"], 0), min(box["y"] + box["height"], window["height"])),
    ]


def _is_in_sight(thing: Locator) -> bool:
    return all(start < end for start, end in _sides(thing))


def _middle(thing: Locator) -> list[float]:
    return [(start + end) / 2 for start, end in _sides(thing)]
