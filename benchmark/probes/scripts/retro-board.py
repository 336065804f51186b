"""Tries a retrospective board as two people would, knowing nothing about the app.

The criteria come first, then what a person does, then what a person sees. Controls are found by
their labels, and columns by their shape. Three rules hold throughout:

- `works` needs proof of all that the rubric calls passing.
- `fails` needs a control that was found and used, and a wrong result on screen.
- Anything else is `unknown`. A helper that cannot find its control raises `CannotTell`.
"""

import csv
import io
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from firsttry_probe import App, CannotTell, DidNotRestart, Finding, criterion, fails, unknown, works
from playwright.sync_api import ElementHandle, Error, JSHandle, Page

T = TypeVar("T")

PATIENCE = 6.0  # Seconds to wait for something before it counts as missing.
FIRST_LOAD = 20.0  # A dev server compiles the first page when it is asked for it.
LIVE = 2.5  # The rubric's "second or two".
GLANCE = 1.5  # For what a click shows without the server's help.
ECHO = 0.6  # A double comes this soon after the original, from the server's broadcast.

# What we write. No text holds another, or a word that controls are found by.
NAMES = {1: "Philippa", 2: "Barnaby"}
FIRST_TITLE, TITLE = "Harbour 17", "Lighthouse 42"
NEW_COLUMNS = ("Sunny side", "Rainy side")
SIGNED = "Demos ran smoothly"
LEFT, RIGHT, LAST = "Pairing helped us", "Builds were slow", "Lunch was tasty"
FRESH = "Standups stayed short"
CARDS = (SIGNED, LEFT, RIGHT, LAST, FRESH)
COMMENT, LIVE_COMMENT = "Caching might fix that", "Quite true in my view"


def words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# What apps call things.
NO_BOARDS = words(
    r"\bno (\w+ ){0,2}(boards|retros|retrospectives)|\b(your|the) first\b|(none|nothing)( \w+)? yet"
)
ERROR = words(
    r"(failed|unable) to \w+|could ?n.t (load|fetch|reach|create)|could not \w+|cannot (get|post)"
    r"|something went wrong|(server|network|application) error|not found|unexpected token"
    r"|bad gateway|\berror:|request failed|\bHTTP [45]\d\d"
)
LOADING = words(r"\bloading\b")
YOUR_NAME = words(
    r"(your|display|user|guest|author|nick|screen)[ _-]?name|who are you|call you|who.s (here|join)"
)
BARE_NAME = words(r"(name|author)\b")
SET_NAME = words(r"\b(set|enter|choose|pick|change|edit)\b.*\bname|^(join|sign in)\b")
BOARD = words(r"board|retro|sprint|title")
NEW_BOARD = words(r"\b(create|new|start|add)\b|^\+$")
MAKES_BOARD = words(r"^create$|\b(create|new|start) (a |new )*(board|retro)|board (title|name)")
COLUMN = words(r"\b(column|lane|list)\b")
NEW_COLUMN = words(r"(\badd|\bnew|\bcreate|\+) ?(a |another |new )*(column|lane|list)\b")
NEW_CARD = words(r"(\badd|\bnew|\+) ?(a |another |new )*(card|note|item|sticky)\b")
ADD = words(r"\b(add|new|write)\b|[+\uff0b\u2795]")
COMMENTS = words(r"comment|\brepl(y|ies)|discuss|thread|💬|🗨")
SEND = words(
    r"\b(add|create|save|post|send|submit|join|continue|enter|start|go|ok|done|reply|comment|set)\b"
    r"|^[+✓✔→↑↵➤]$"
)
AVOID = words(r"delete|remove|cancel|close|hide|\bback\b|sign out|log ?out|🗑|^[\u00d7✕✖x]$")
OTHER_FIELD = words(r"search|filter|description|optional")
EXPORT = words(r"export|\bcsv\b|download")
CSV = words(r"\bcsv\b")
MENU = words(r"\b(menu|more|options|settings)\b|^(…|⋯|⋮|☰|\.\.\.)$")


@dataclass
class Memory:
    """What earlier criteria leave for later ones."""

    address: str = ""  # Of the board.
    named: set[int] = field(default_factory=set)  # The panes in which a name was given.
    has_commented: bool = False
    in_comments: set[int] = field(default_factory=set)  # Those in which comments are open.


memory = Memory()


# The criteria


@criterion("1")
def starts_locally(app: App) -> Finding:
    return smoke_test(app, "dev", "The app installed and started for development")


@criterion("2")
def container_runs(app: App) -> Finding:
    return smoke_test(app, "container", "The image built and its container answered")


def smoke_test(app: App, mode: str, success: str) -> Finding:
    started = app.started(mode)
    if started is None:
        return unknown(f"No smoke test in {mode} mode has given a verdict.")
    if not started:
        return fails(f"The app does not build or start in {mode} mode. Its log says why.")
    if mode == app.mode:
        app.pane(1)  # For its picture.
    return works(f"{success} in the smoke test.")


@criterion("3")
def home_page(app: App) -> Finding:
    ann = Person(app, 1)
    until(ann.page, lambda: ann.text() or ann.fields(), FIRST_LOAD)
    until(ann.page, lambda: ann.give_name() and not LOADING.search(ann.text()), FIRST_LOAD)
    ann.rest()
    if fault := ann.broken_page():
        return fails(f"The home page {fault}.")
    said_empty = NO_BOARDS.search(ann.text())
    ann.picture("The home page at first")

    # Only a board that is known to exist can show that the list is real.
    try:
        created = ann.create_board(FIRST_TITLE) and ann.sees(FIRST_TITLE)
    except CannotTell:
        created = False
    ann.page.goto(app.address)
    if until(ann.page, lambda: ann.give_name() and ann.sees(FIRST_TITLE)):
        ann.look("scrollTo", FIRST_TITLE)
        return works(f"The home page loads, and lists the board “{FIRST_TITLE}” once it is made.")
    if created:
        return fails(f"The home page does not list the board “{FIRST_TITLE}” after it was made.")
    if said_empty:
        return works("The home page loads, and said that there were no boards yet.")
    return unknown("The home page loads, but no list of boards was recognised on it.")


@criterion("4")
def create_a_board(app: App) -> Finding:
    ann = Person(app, 1)
    before = ann.page.url
    if ann.create_board(TITLE, picture=True):
        memory.address = ann.page.url
        if until(ann.page, lambda: ann.sees_title()):
            return works(f"The new board opens under its title, “{TITLE}”.")
        return fails(f"A board that was created as “{TITLE}” opens without that title.")
    if ann.name_field():
        return unknown("The app kept asking for a name, so the board was not seen.")
    if fault := ann.broken_page():
        return fails(f"After a board is created as “{TITLE}”, the page {fault}.")
    if ann.page.url == before and not ann.sees(TITLE):
        return fails(f"Creating a board as “{TITLE}” neither opens nor lists one of that title.")
    return unknown(f"“{TITLE}” was sent, but what followed was not recognised as a board.")


@criterion("5")
def give_a_name(app: App) -> Finding:
    # The first person had to give a name on the way here, so the second shows how it goes.
    bob = Person(app, 2)
    if not bob.reach_board(picture=True):
        if bob.pane in memory.named and bob.name_field():
            return fails(f"The app keeps asking for a name after “{bob.name}” is given.")
        return unknown("A second visitor did not reach the board.")
    if bob.pane not in memory.named and (buttons := bob.buttons(SET_NAME)):
        bob.press(buttons[0], answer=bob.name)
        until(bob.page, bob.name_field, GLANCE)
        bob.give_name(picture=True)
    if until(bob.page, lambda: bob.sees(bob.name), GLANCE):
        return works(f"The app takes the name “{bob.name}”, and shows it on the board.")

    bob.add_card(bob.two_columns()[0], SIGNED)
    if not until(bob.page, lambda: bob.columns_of(SIGNED)):
        bob.open_board()
    if bob.pane not in memory.named:
        return unknown("No place to give a name was found.")
    if until(bob.page, lambda: bob.sees(bob.name), GLANCE):
        return works(f"The app takes the name “{bob.name}”, and shows it on that person's card.")
    if not bob.columns_of(SIGNED) or bob.look("hints", bob.name):
        return unknown(f"The name “{bob.name}” was taken, but was not seen written out.")
    return fails(f"The name “{bob.name}” shows neither on the board nor on that person's card.")


@criterion("6")
def add_cards(app: App) -> Finding:
    ann = Person(app, 1)
    ann.open_board()
    left, right = ann.two_columns()
    wanted = {LEFT: left, RIGHT: right, LAST: left}
    for card, column in wanted.items():
        ann.add_card(column, card)
        if not ann.wait_for_card(card):
            ann.picture("After adding the card")
            ann.open_board()
            later = "until the page is reloaded" if ann.columns_of(card) else "even after a reload"
            return fails(f"The card “{card}”, added to “{column}”, does not show {later}.")
    ann.rest(ECHO)
    for card, column in wanted.items():
        if fault := ann.misplaced(card, column):
            return fails(f"The card “{card}”, added to “{column}”, {fault}.")
    if ann.reloaded():
        return unknown("The cards show in their columns, but the app reloaded the page for it.")
    return works(
        f"“{LEFT}” and “{LAST}” show once in “{left}”, and “{RIGHT}” once in “{right}”, "
        "with no reload."
    )


@criterion("7")
def move_a_card(app: App) -> Finding:
    ann = Person(app, 1)
    left, right = ann.two_columns()
    ann.picture("Before the drag")
    ann.move_card(LEFT, right)
    moved = f"The card “{LEFT}”, dragged from “{left}” to “{right}”,"
    if ann.columns_of(LEFT) == [left]:
        if not ann.look("grip", LEFT):
            return unknown(f"{moved} did not move, and nothing on it looks made for dragging.")
        return fails(f"{moved} does not move. It is still in “{left}” after two tries.")
    if fault := ann.misplaced(LEFT, right):
        return fails(f"{moved} {fault}.")
    ann.picture("After the drag, before the reload")
    ann.open_board()
    ann.wait_for_card(LEFT)
    if fault := ann.misplaced(LEFT, right):
        return fails(f"{moved} lands there, but after a reload it {fault}.")
    return works(f"{moved} lands there and is still there after a reload.")


@criterion("8")
def comment_on_a_card(app: App) -> Finding:
    # Neither the oldest card nor the newest, on which a stray comment would land by luck.
    ann = Person(app, 1)
    ann.return_to_board()
    ann.comment(RIGHT, COMMENT)
    sent = f"The comment “{COMMENT}” on the card “{RIGHT}”"
    ann.rest(ECHO)
    if fault := ann.comment_fault(RIGHT, COMMENT):
        return fails(f"{sent} {fault} after it is sent.")
    if ann.reloaded():
        return unknown(f"{sent} shows, but the app reloaded the page for it.")
    ann.picture("After sending the comment")

    ann.open_board()
    if others := [card for card in (LAST, LEFT) if ann.columns_of(card)]:
        ann.open_comments(others[0])
        ann.rest()
        if ann.look("comments", others[0], COMMENT)["here"]:
            return fails(f"{sent} also shows on “{others[0]}”.")
        ann.open_board()
    ann.open_comments(RIGHT)
    if not ann.wait_for_comment(RIGHT, COMMENT):
        return fails(f"{sent} shows at first, but is gone from it after a reload.")
    return works(f"{sent} shows at once, on that card alone, and is still there after a reload.")


@criterion("9")
def card_reaches_second_pane(app: App) -> Finding:
    ann, bob = both_on_the_board(app)
    column = ann.two_columns()[0]  # So that both columns hold cards for the export.
    bob.picture("The second pane, before the card is added")
    ann.add_card(column, FRESH)
    if not ann.wait_for_card(FRESH):
        return unknown("The card did not show in the first pane.")
    return watch(
        bob,
        f"The card “{FRESH}”, added to “{column}” in the first pane,",
        lambda: bob.misplaced(FRESH, column),
    )


@criterion("10")
def move_reaches_second_pane(app: App) -> Finding:
    ann, bob = both_on_the_board(app)
    left, right = ann.two_columns()
    if bob.misplaced(LAST, left):
        return unknown("The second pane did not show the card before the move.")
    bob.picture("The second pane, before the move")
    ann.move_card(LAST, right)
    if ann.misplaced(LAST, right):
        return unknown("The card did not move in the first pane.")
    return watch(
        bob,
        f"The card “{LAST}”, dragged from “{left}” to “{right}” in the first pane,",
        lambda: bob.misplaced(LAST, right),
    )


@criterion("11")
def comment_reaches_second_pane(app: App) -> Finding:
    ann, bob = both_on_the_board(app)
    bob.open_comments(RIGHT)
    if not bob.wait_for_comment(RIGHT, COMMENT):
        return unknown("The card's comments could not be opened in the second pane.")
    bob.picture("The second pane, before the comment")
    if not ann.comment(RIGHT, LIVE_COMMENT):
        return unknown("The comment did not show in the first pane.")
    return watch(
        bob,
        f"The comment “{LIVE_COMMENT}”, sent on “{RIGHT}” in the first pane,",
        lambda: bob.comment_fault(RIGHT, LIVE_COMMENT),
    )


def both_on_the_board(app: App) -> tuple["Person", "Person"]:
    ann, bob = Person(app, 1), Person(app, 2)
    ann.return_to_board()
    bob.open_board()  # So that what it has missed before does not count again.
    bob.rest(ECHO)  # A page joins the board's live updates a moment after it shows.
    return ann, bob


def watch(bob: "Person", change: str, fault: Callable[[], str]) -> Finding:
    """Judges how a change that the first pane already shows arrives in the second."""
    start, seconds = time.monotonic(), 0.0

    def arrived() -> bool:
        nonlocal seconds
        asked = time.monotonic()
        with suppress(CannotTell):  # It may be on its way between two columns.
            if not fault():
                return True
        seconds = asked - start
        return False

    until(bob.page, arrived)
    bob.rest(ECHO)
    if wrong := fault():
        return fails(f"{change} does not arrive as it should: in the second pane it {wrong}.")
    if bob.reloaded():
        return unknown(f"{change} reached the second pane, but the app reloaded the page for it.")
    if seconds > LIVE:
        return unknown(f"{change} took {seconds:.0f} seconds to reach the second pane.")
    return works(f"{change} shows the same in the second pane at once, with no reload.")


# Before the restart, which may lose what there is to export.
@criterion("14")
def export(app: App) -> Finding:
    ann = Person(app, 1)
    cards, comments = ann.read_board()
    ann.open_board()
    button = ann.export_button()
    file = app.download(ann.page, lambda: ann.press(button), PATIENCE)
    if file is None and (choices := [b for b in ann.buttons(CSV) if b.label != button.label]):
        file = app.download(ann.page, lambda: ann.press(choices[0]), PATIENCE)
    if file is None:
        return fails(f"The export, “{button.label}”, downloads no file when it is pressed.")

    rows = list(csv.reader(io.StringIO(file.text, newline="")))
    is_markup = re.match(r'\W?\s*(<|\{|\[\s*[\[{"\]])', file.text)
    if is_markup or not re.search(r"[,;\t]", file.text):
        return fails(f"The export, {file.name}, is not a CSV file.")
    for kind, texts in (("card", list(cards)), ("comment", comments)):
        if missing := [text for text in texts if text not in file.text]:
            return fails(f"The export, {file.name}, lacks the {kind} “{missing[0]}”.")
    if not cards or not comments:
        return unknown(f"{file.name} arrived, but the board had no comment to look for in it.")
    row = next(",".join(row) for row in rows if comments[0] in ",".join(row))
    return works(
        f"{file.name} arrives with all {len(cards)} cards and their comments, "
        f"as in the row “{' '.join(row.split())[:200]}”."
    )


@criterion("12")
def survives_a_restart(app: App) -> Finding:
    ann = Person(app, 1)
    cards, comments = ann.read_board(picture="Before the restart")
    try:
        app.restart()
    except DidNotRestart:
        return fails("The app does not come back after a restart.")
    if not ann.reach_board() or not until(ann.page, lambda: ann.sees_title()):
        ann.picture("The board's address after the restart")
        ann.page.goto(app.address)
        if until(ann.page, lambda: ann.give_name() and ann.sees(TITLE), LIVE) or ann.name_field():
            return unknown("After the restart, the board could not be opened.")
        return fails(f"After a restart, the board “{TITLE}” is gone.")
    for card, columns in cards.items():
        ann.wait_for_card(card)
        if ann.columns_of(card) != columns:
            fault = ann.misplaced(card, columns[0]) or "is no longer as it was"
            return fails(f"After a restart, the card “{card}” of “{columns[0]}” {fault}.")
    if not comments:
        return unknown("The board survived a restart, but it had no comment to check.")
    ann.picture("The board after the restart")
    ann.open_comments(RIGHT)
    for comment in comments:
        if not ann.wait_for_comment(RIGHT, comment):
            return fails(f"After a restart, the comment “{comment}” on “{RIGHT}” is gone.")
    return works(
        f"After a restart, the board has its {len(cards)} cards in the same columns, "
        f"and “{RIGHT}” has its comments."
    )


# What a person does


def until(page: Page, look: Callable[[], T], seconds: float = PATIENCE) -> T:
    """Looks until there is something to see, or the time is up."""
    while True:
        start = time.monotonic()
        if (seen := look()) or seconds <= 0:
            return seen
        page.wait_for_timeout(100)
        seconds -= min(time.monotonic() - start, 0.4)  # A busy machine's stalls do not count.


@dataclass(frozen=True)
class Control:
    page: Page
    number: int  # Its place in the page's list of the controls that we have seen.
    label: str  # Its text, label, placeholder and tooltip.
    around: str  # The text of the form or box that it is in.
    value: str
    is_new: bool  # It came after the last press of a button.
    submits: bool

    @property
    def is_for_name(self) -> bool:
        if YOUR_NAME.search(self.label):
            return True
        if any(kind.search(self.label) for kind in (BOARD, COLUMN, NEW_CARD, COMMENTS)):
            return False
        makes = MAKES_BOARD.search(self.around) or NEW_COLUMN.search(self.around)
        return bool(YOUR_NAME.search(self.around) or (BARE_NAME.match(self.label) and not makes))

    @property
    def element(self) -> ElementHandle:
        found = self.page.evaluate_handle("(at) => window.probeControls?.[at]", self.number)
        if element := found.as_element():
            return element
        raise CannotTell(f"“{self.label}” left the page before it could be used.")


class Person:
    def __init__(self, app: App, pane: int) -> None:
        self.app, self.pane, self.name = app, pane, NAMES[pane]
        self.prompted = False  # Whether the last press led to the browser's own prompt.
        self.expect_prompt()
        self.page = app.pane(pane)
        self.page.set_default_timeout(20_000)  # We click only what we have found.

    # Names and boards

    def name_field(self) -> Control | None:
        return first([box for box in self.fields() if box.is_for_name])

    def is_asked_for_name(self) -> bool:
        box = self.name_field()
        return box is not None and box.value != self.name

    def give_name(self, picture: bool = False) -> bool:
        """Answers if the app is asking. Gives True, so that it can lead a condition."""
        box = self.name_field()
        if box is None or box.value == self.name:
            return True
        box.element.fill(self.name)
        memory.named.add(self.pane)
        if picture:
            self.picture("Giving the name")
        # A name in a larger form is sent with the rest of it.
        if not self.controls("fellows", box.element):
            self.submit(box)
            until(self.page, lambda: not self.name_field(), GLANCE)
        return True

    def create_board(self, title: str, picture: bool = False) -> bool:
        """From the home page. Gives whether a board opened."""

        def title_field() -> Control | None:
            self.give_name()
            boxes = self.blank_fields()
            return next((box for box in boxes if BOARD.search(box.label)), first(boxes))

        until(self.page, lambda: title_field() or self.buttons(NEW_BOARD))
        if not title_field() and (buttons := self.buttons(NEW_BOARD)):
            self.press(buttons[0], answer=title)
        if box := until(self.page, title_field, GLANCE):
            box.element.fill(title)
            if picture:
                self.picture("Creating the board")
            self.submit(box)
        elif not self.prompted:
            raise CannotTell("No way to create a board was found.")
        # An app may list the board for a moment and then open it.
        until(self.page, lambda: self.give_name() and (self.on_board() or self.sees(title)))
        until(self.page, lambda: self.give_name() and self.on_board(), ECHO)
        return self.enter(title)

    def enter(self, title: str, picture: bool = False) -> bool:
        """Gets to the board from its address, from the question for a name, or from the list."""
        clicked = False

        def arrived() -> bool:
            nonlocal clicked
            self.give_name(picture)
            if self.on_board() or ERROR.search(self.text()):
                return True
            if not clicked and not self.is_asked_for_name() and (link := self.find("entry", title)):
                clicked = True
                link.click()
            return False

        if not until(self.page, arrived, 2 * PATIENCE):
            return False
        self.rest()
        if not until(self.page, lambda: self.give_name(picture) and self.on_board(), GLANCE):
            return False
        self.look("mark")
        return True

    def reach_board(self, picture: bool = False) -> bool:
        self.expect_prompt()
        memory.in_comments.discard(self.pane)
        if not self.page.goto(memory.address):  # A change after the "#" loads nothing.
            self.page.reload()
        return self.enter(TITLE, picture)

    def open_board(self) -> None:
        """Loads the board afresh, which also closes whatever was open on it."""
        if not self.reach_board():
            raise CannotTell("The board could not be opened again.")

    def return_to_board(self) -> None:
        """Loads the board only if something may be in the way."""
        if self.pane in memory.in_comments or not self.look("inPlainView"):
            self.open_board()

    def read_board(self, picture: str = "") -> tuple[dict[str, list[str]], list[str]]:
        """The cards that the app has kept, each with its columns, and the comments."""
        self.open_board()
        until(self.page, lambda: self.columns_of(RIGHT), GLANCE)
        cards = {card: columns for card in CARDS if (columns := self.columns_of(card))}
        if picture:
            self.picture(f"{picture}: the board")
        if not memory.has_commented or RIGHT not in cards:
            return cards, []
        self.open_comments(RIGHT)
        self.wait_for_comment(RIGHT, COMMENT)
        if picture:
            self.picture(f"{picture}: the comments")
        written = (COMMENT, LIVE_COMMENT)
        return cards, [text for text in written if self.wait_for_comment(RIGHT, text, 0)]

    def export_button(self) -> Control:
        if not self.buttons(EXPORT) and (menus := self.buttons(MENU)):
            self.press(menus[0])
        if button := first(until(self.page, lambda: self.buttons(CSV) or self.buttons(EXPORT))):
            return button
        raise CannotTell("No export was found on the board.")

    # Columns and cards

    def two_columns(self) -> tuple[str, str]:
        """The titles of the first two columns, which are added if need be."""
        for title in NEW_COLUMNS:
            if len(until(self.page, lambda: self.look("titles"), GLANCE)) < 2:
                self.add_column(title)
        titles = self.look("titles")
        if len(set(titles[:2])) < 2:
            raise CannotTell("Two columns were not found on the board.")
        return titles[0], titles[1]

    def add_column(self, title: str) -> None:
        def title_field() -> Control | None:
            boxes = self.blank_fields()
            return first([box for box in boxes if COLUMN.search(box.label) or box.is_new])

        self.look("remember")
        if not title_field() and (buttons := self.buttons(NEW_COLUMN)):
            self.press(buttons[0], answer=title)
        if box := until(self.page, title_field, GLANCE):
            self.send(box, title)
        if not until(self.page, lambda: self.sees(title)):
            raise CannotTell("The board has fewer than two columns, and none could be added.")
        self.rest()

    def add_card(self, column: str, text: str) -> None:
        def text_field() -> Control | None:
            scope = self.find("column", column)
            boxes = self.blank_fields(scope) if scope else []
            boxes += [box for box in self.blank_fields() if box.is_new]
            return first([box for box in boxes if not COMMENTS.search(box.label)])

        self.look("remember")
        if not text_field():
            scope = self.part("column", column)
            buttons = self.buttons(NEW_CARD, scope) or self.buttons(ADD, scope)
            if button := first([each for each in buttons if not COMMENTS.search(each.label)]):
                self.press(button, answer=text)
                if self.prompted:
                    return
        box = until(self.page, lambda: self.give_name() and text_field(), GLANCE)
        if not box:
            raise CannotTell(f"No way to add a card to “{column}” was found.")
        self.send(box, text)

    def wait_for_card(self, card: str) -> bool:
        return bool(until(self.page, lambda: self.columns_of(card)))

    def move_card(self, card: str, column: str) -> None:
        """Drops it on a card there and, as a person whose drop missed would, tries elsewhere."""
        for place in ("card", "column"):
            start = self.columns_of(card)
            if len(start) != 1 or start == [column]:
                return
            source, target = self.look("dragEnds", card, column, place)
            self.app.drag(self.page.locator(source), self.page.locator(target))
            self.rest()
            until(self.page, lambda: self.columns_of(card) == [column], LIVE)
            self.rest(ECHO)

    # Comments

    def open_comments(self, card: str) -> Control:
        """Gives the field for a new comment on this card."""

        def comment_field() -> Control | None:
            self.give_name()
            scope = self.find("card", card)
            inside = self.blank_fields(scope) if scope else []  # A dialog may replace the board.
            boxes = [box for box in inside if COMMENTS.search(f"{box.label} {box.around}")]
            boxes += [box for box in self.blank_fields() if box.is_new]
            labelled = [box for box in boxes if COMMENTS.search(box.label)]
            return first(labelled or [box for box in boxes if not NEW_CARD.search(box.label)])

        if not self.wait_for_card(card):
            raise CannotTell(f"The card “{card}” was not found.")
        memory.in_comments.add(self.pane)
        self.look("remember")
        if box := comment_field():
            return box
        # A button that says so, or a bare count beside an icon, or the card itself, or an icon.
        scope = self.part("card", card)
        labelled = self.buttons(COMMENTS, scope)[:2] or self.buttons(words(r"^\d+$"), scope)[-1:]
        ways = [*(each.element for each in labelled), self.find("cardText", card)]
        ways += [each.element for each in self.buttons(words("^$"), scope)[:1]]
        for way in ways:
            if not way or not self.look("usable", way):
                continue
            way.click()
            if box := until(self.page, comment_field, LIVE):
                return box
            # Some threads open with a button in place of the field.
            if button := first([each for each in self.buttons(COMMENTS) if each.is_new]):
                button.element.click()
                if box := until(self.page, comment_field, GLANCE):
                    return box
        raise CannotTell(f"No way to comment on “{card}” was found.")

    def comment(self, card: str, text: str) -> bool:
        """Gives whether it then shows."""
        box = self.open_comments(card)
        element = box.element
        self.send(box, text)
        memory.has_commented = True
        if not self.wait_for_comment(card, text) and not self.look("usable", element):
            self.open_comments(card)  # Sending closed them.
            return self.wait_for_comment(card, text, GLANCE)
        return self.wait_for_comment(card, text, 0)

    def wait_for_comment(self, card: str, comment: str, seconds: float = PATIENCE) -> bool:
        return bool(until(self.page, lambda: self.look("comments", card, comment)["here"], seconds))

    # Forms

    def press(self, button: Control, answer: str = "") -> None:
        self.expect_prompt(answer)
        self.look("remember")
        button.element.click()

    def expect_prompt(self, answer: str = "") -> None:
        def reply(question: str) -> str:
            if YOUR_NAME.search(question):
                memory.named.add(self.pane)
                return self.name
            self.prompted = True
            return answer

        self.prompted = False
        self.app.answer(reply)

    def send(self, box: Control, text: str) -> None:
        box.element.fill(text)
        for other in self.controls("fellows", box.element):
            if other.is_for_name and other.value != self.name:
                other.element.fill(self.name)
        self.submit(box)

    def submit(self, box: Control) -> None:
        """With the nearest button that sends, or else with Enter."""
        buttons = [b for b in self.controls("beside", box.element) if not AVOID.search(b.label)]
        sending = [b for b in buttons if b.submits and SEND.search(b.label)]
        sending += [b for b in buttons if SEND.search(b.label)] + [b for b in buttons if b.submits]
        if sending:
            sending[0].element.click()
        else:
            box.element.press("Enter")

    # What a person sees

    def fields(self, scope: ElementHandle | None = None) -> list[Control]:
        return self.controls("fields", scope)

    def blank_fields(self, scope: ElementHandle | None = None) -> list[Control]:
        """Those for something new: not for a name, a search or editing what is there."""
        return [
            box
            for box in self.fields(scope)
            if not (box.value or box.is_for_name or OTHER_FIELD.match(box.label))
        ]

    def buttons(self, label: re.Pattern[str], scope: ElementHandle | None = None) -> list[Control]:
        """Shortest label first, since a whole card can be a button too."""
        found = [b for b in self.controls("buttons", scope) if label.search(b.label)]
        return sorted((b for b in found if not AVOID.search(b.label)), key=lambda b: len(b.label))

    def on_board(self) -> bool:
        labels = [each.label for each in self.controls("buttons", None) + self.fields()]
        if self.page.url == self.app.address and any(map(MAKES_BOARD.search, labels)):
            return False  # A home page can have tiles in a row, or columns to choose.
        adds = any(NEW_CARD.search(label) or NEW_COLUMN.search(label) for label in labels)
        return adds or len(self.look("titles")) > 1

    def text(self) -> str:
        return str(self.look("text"))

    def sees(self, text: str) -> bool:
        return bool(self.look("count", text))

    def sees_title(self) -> bool:
        """A title that can be edited is a field's value."""
        return self.sees(TITLE) or any(box.value == TITLE for box in self.fields())

    def broken_page(self) -> str:
        text = self.text()
        if not text and not self.fields():
            return "is blank"
        if text.startswith(("{", "[")):
            return "shows raw JSON"
        if error := ERROR.search(text):
            return f"shows an error: “{text[error.start() :].splitlines()[0][:100]}”"
        return "never finishes loading" if LOADING.search(text) else ""

    def columns_of(self, card: str) -> list[str]:
        """A column's title for each time that the card shows."""
        return list(self.look("columnsOf", card))

    def misplaced(self, card: str, column: str) -> str:
        """What is wrong, unless the card shows once and in this column."""
        columns = self.columns_of(card)
        if not columns:
            if self.sees(card):
                raise CannotTell(f"“{card}” shows, but its column could not be told.")
            return "is missing" if self.text() else "is missing, and the whole page is blank"
        if len(columns) > 1:
            return f"shows {len(columns)} times, in “{'” and “'.join(dict.fromkeys(columns))}”"
        return "" if columns == [column] else f"shows in “{columns[0]}” instead"

    def comment_fault(self, card: str, comment: str) -> str:
        """What is wrong, unless the comment shows once and on this card alone."""
        seen = self.look("comments", card, comment)
        if seen["elsewhere"]:
            return f"shows on the card “{seen['elsewhere']}”"
        if not seen["here"]:
            return "does not show"
        return "shows twice" if seen["doubled"] else ""

    def reloaded(self) -> bool:
        return not self.look("marked")

    def rest(self, seconds: float = 0.15) -> None:
        """Lets the page finish what it is doing."""
        self.page.wait_for_timeout(seconds * 1000)
        until(self.page, lambda: self.look("still"), GLANCE)

    def picture(self, caption: str) -> None:
        self.app.picture(caption, pane=self.pane)

    def look(self, question: str, *details: object) -> Any:
        return self.ask(self.page.evaluate, question, details)

    def find(self, question: str, *details: object) -> ElementHandle | None:
        found: JSHandle = self.ask(self.page.evaluate_handle, question, details)
        return found.as_element()

    def part(self, kind: str, text: str) -> ElementHandle:
        """The column or card with this title or text."""
        if element := self.find(kind, text):
            return element
        raise CannotTell(f"The {kind} “{text}” was not found.")

    def controls(self, question: str, scope: ElementHandle | None) -> list[Control]:
        return [Control(self.page, **each) for each in self.look(question, scope)]

    def ask(self, evaluate: Callable[..., Any], question: str, details: tuple[object, ...]) -> Any:
        ours = {"cards": CARDS, "boards": (FIRST_TITLE, TITLE), "adder": NEW_COLUMN.pattern}
        for _ in range(10):
            try:
                return evaluate(EYES, [ours, question, list(details)])
            except Error as error:
                if "navigat" not in error.message and "context" not in error.message:
                    raise
            # The app is on its way to another page, and the old one may still count as loaded.
            self.page.wait_for_timeout(200)
            self.page.wait_for_load_state()
        raise CannotTell("The app kept going from one page to another.")


def first(items: list[T]) -> T | None:
    return items[0] if items else None


# Runs in the page, and answers one question about what is on screen.
EYES = r"""([ours, question, details]) => {
  const all = (selector, scope) => [...(scope ?? document).querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const style = (element) => getComputedStyle(element);
  const middle = (element) => {
    const { left, top, width, height } = box(element);
    return [left + width / 2, top + height / 2];
  };
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const has = (element, text) => element.textContent.toLowerCase().includes(text.toLowerCase());
  const lineage = (element) => (element ? [element, ...lineage(element.parentElement)] : []);
  const drawn = (element) =>
    element.checkVisibility({ visibilityProperty: true }) &&
    box(element).width > 1 && box(element).height > 1;

  // Behind a dialog's backdrop.
  function covered(element) {
    const modal = document.querySelector(":modal");
    if (modal) return !modal.contains(element);
    const [x, y] = middle(element);
    const within = (value, limit) => Math.min(Math.max(value, 1), limit - 2);
    for (const above of document.elementsFromPoint(within(x, innerWidth), within(y, innerHeight))) {
      if (above.contains(element) || element.contains(above)) return false;
      const large = box(above).width * box(above).height > (innerWidth * innerHeight) / 2;
      if (large && style(above).position === "fixed") return true;
    }
    return false;
  }
  const usable = (element) => drawn(element) && !covered(element);

  // The elements that show a text, apart from fields in which it is being typed.
  function showing(text, scope) {
    const holders = all("*", scope ?? document.body).filter((element) => has(element, text));
    return holders.filter((element) =>
      !holders.some((other) => other !== element && element.contains(other)) &&
      !element.matches("textarea") && !element.isContentEditable &&
      drawn(element) && element.checkVisibility({ opacityProperty: true }));
  }

  const FIELD = `textarea, [contenteditable=""], [contenteditable=true], input:not([type]),
    input[type=text]`;
  const BUTTON = "button, a[href], summary, [role=button], [role=menuitem], input[type=submit]";
  const pointed = (element) => style(element).cursor === "pointer";
  const fields = (scope) => all(FIELD, scope).filter((each) => !each.readOnly && usable(each));
  const buttons = (scope) => all("*", scope ?? document.body).filter((each) =>
    (each.matches(BUTTON) || (pointed(each) && !pointed(each.parentElement))) && usable(each));

  // The boxes around a field that hold no other field, from the inside out.
  const surroundings = (field) => lineage(field.parentElement).filter((each) =>
    each !== document.body && fields(each).length < 2 && each.innerText.length < 400);

  function beside(field) {
    const near = field.form ? [field.form] : lineage(field.parentElement).slice(0, 3);
    const after = (each) => field.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING;
    const following = (scope) => buttons(scope).filter((each) => after(each) && !each.disabled);
    return near.map(following).find((found) => found.length) ?? [];
  }

  function describe(element) {
    const isField = element.matches(FIELD);
    const names = [
      ...[...(element.labels ?? [])].map((label) => label.innerText),
      document.getElementById(element.getAttribute("aria-labelledby"))?.innerText,
      isField ? element.placeholder : element.innerText || element.value,
      element.getAttribute("aria-label"),
      element.title,
    ];
    const known = (window.probeControls ??= []);
    return {
      number: known.includes(element) ? known.indexOf(element) : known.push(element) - 1,
      label: [...new Set(names.map(tidy))].filter(Boolean).join(" "),
      around: isField ? tidy(surroundings(element).at(-1)?.innerText) : "",
      value: isField ? tidy(element.value ?? element.innerText) : "",
      is_new: window.probeSaw?.has(element) === false,
      submits: element.type === "submit" && Boolean(element.form),
    };
  }

  // A column's title is its first text that has letters, or a heading just after that.
  function heading(column) {
    const own = (each) => each.matches("input") ? each.value
      : [...each.childNodes].map((node) => (node.nodeType === 3 ? node.data : "")).join("");
    const texts = all("*", column).filter((each) => /\p{L}/u.test(own(each)) && drawn(each));
    const isTitle = (each) => each.closest("h2, h3, h4") && !ours.cards.includes(tidy(own(each)));
    const element = texts.slice(0, 2).find(isTitle) ?? texts[0];
    return { element, title: element ? tidy(own(element)).replace(/\s*\(?\d+\)?$/, "") : "" };
  }

  // Columns are the largest row of like boxes that each have a title and a control.
  function findColumns() {
    const hasControl = (each) =>
      each.querySelector(`${FIELD}, ${BUTTON}`) || all("*", each).some(pointed);
    const adder = new RegExp(`${ours.adder}|column (title|name)`, "i");
    const addsColumns = (each) => adder.test(heading(each).title) ||
      all(FIELD, each).some((field) => !field.value && adder.test(field.placeholder));
    let best = [], most = 0;
    for (const parent of all("*", document.body.parentElement)) {
      if (parent.children.length < 2) continue;
      const boxes = [...parent.children].filter((each) =>
        box(each).width > 140 && box(each).height > 60 && !each.matches(`form, a, button`) &&
        style(each).position !== "fixed" && hasControl(each) && heading(each).title &&
        !addsColumns(each));
      for (const one of boxes) {
        const alike = boxes.filter((each) => each.tagName === one.tagName &&
          Math.abs(box(each).width / box(one).width - 1) < 0.35);
        const row = alike.filter((each) => Math.abs(box(each).top - box(one).top) < 20);
        const isList = alike.some((each) => ours.boards.some((title) => has(each, title)));
        const area = row.reduce((sum, each) => sum + box(each).width * box(each).height, 0);
        if (row.length > 1 && !isList && area > most) [best, most] = [alike, area];
      }
    }
    return best;
  }
  let found;
  const columns = () => (found ??= findColumns());
  const column = (title) => columns().find((each) => heading(each).title === title);
  const floats = (element, within) => lineage(element).some((each) =>
    each !== within && within.contains(each) && style(each).position === "fixed");
  const places = (text) => columns().flatMap((each) => showing(text, each)
    .filter((element) => !floats(element, each)).map((element) => ({ element, column: each })));

  // A card is the largest box around its text that holds no other card, nor the column's title.
  function card(text) {
    const [place] = places(text);
    if (!place) return null;
    const title = heading(place.column).element;
    return lineage(place.element).findLast((each) => !each.contains(title) &&
      !ours.cards.some((other) => other !== text && has(each, other)));
  }

  // The part of a card to drag it by: its handle if it has one, and otherwise its text.
  function grip(text) {
    const grabs = (each) => each.getAttribute("draggable") === "true" ||
      /grab|move/.test(style(each).cursor) || each.hasAttribute("aria-roledescription") ||
      /\bdrag/i.test(`${each.title} ${each.getAttribute("aria-label")}`);
    const [{ element }] = places(text), whole = card(text);
    const handle = all("*", whole).find((each) => drawn(each) && grabs(each));
    const byText = lineage(element).some((each) => whole.contains(each) && grabs(each));
    return byText && (grabs(element) || !handle || handle.contains(element)) ? element : handle;
  }

  // Selectors for what to drag, and for what to drop it on.
  function dragEnds(text, title, place) {
    const held = (each) => grip(each) ?? places(each)[0].element;
    const other = ours.cards.findLast((each) => places(each)[0]?.column === column(title));
    // A path through the page would go stale when a notice comes or goes.
    const selector = (each) => `[data-probe="${(each.dataset.probe = Math.random())}"]`;
    return [held(text), other && place === "card" ? held(other) : column(title)].map(selector);
  }

  // Where a comment shows, while this card's comments are open: in the card, or in a panel.
  function comments(text, comment) {
    const notice = (each) => each.closest("[role=status], [role=alert]");
    const seen = showing(comment).filter((each) => !notice(each));
    const owner = (each) => ours.cards.find((other) => card(other)?.contains(each)) ?? text;
    const here = seen.filter((each) => owner(each) === text);
    const shape = (each) => lineage(each).map((parent) => parent.tagName).join();
    return {
      here: here.length,
      doubled: new Set(here.map(shape)).size < here.length,
      elsewhere: seen.map(owner).find((other) => other !== text),
    };
  }

  // The way into a board from the list: its title, or an "Open" beside it.
  function entry(title) {
    const element = showing(title).find((each) => usable(each) && !each.closest("[role=status]"));
    if (!element || element.closest(BUTTON) || pointed(element)) return element;
    const opens = (each) => /\b(open|view|join|enter)\b/i.test(each.innerText);
    const near = lineage(element).slice(0, 4).flatMap((each) => buttons(each).filter(opens));
    return near[0];
  }

  return {
    usable, column, card, dragEnds, comments, entry,
    fields: (scope) => fields(scope).map(describe),
    buttons: (scope) => buttons(scope).map(describe),
    beside: (field) => beside(field).map(describe),
    fellows: (field) =>
      (field.form ? fields(field.form) : []).filter((each) => each !== field).map(describe),
    text: () => document.body?.innerText.trim() ?? "",
    count: (text) => showing(text).length,
    // An initial or a tooltip may stand for a name.
    hints: (name) => all("*", document.body).some((each) => drawn(each) &&
      (each.title?.includes(name) || each.innerText?.trim() === name[0])),
    scrollTo: (text) => showing(text)[0]?.scrollIntoView({ block: "nearest", behavior: "instant" }),
    titles: () => columns().map((each) => heading(each).title),
    columnsOf: (text) => places(text).map((each) => heading(each.column).title),
    cardText: (text) => places(text)[0]?.element,
    grip: (text) => Boolean(grip(text)),
    still: () => !document.getAnimations().some((each) =>
      each.playState === "running" && each.effect.getComputedTiming().endTime < 2000),
    remember: () => void (window.probeSaw = new WeakSet([...fields(), ...buttons()])),
    inPlainView: () => Boolean(window.probeWasHere) && columns().length > 1 &&
      usable(heading(columns()[0]).element),
    mark: () => void (window.probeWasHere = true),
    marked: () => Boolean(window.probeWasHere),
  }[question](...details);
}"""
