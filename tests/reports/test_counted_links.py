"""Every number that is a link opens exactly the runs that it counts."""

import re
from html import unescape

import pytest
from django.urls import reverse

from grading.reports.sections.content import SECTIONS
from tests.reports.probed import add_probe_to
from tests.reports.studies import FOUR, fill, fill_with_rewards
from tests.support.factories import make_person, make_study, make_task

TO_RUNS = r'<a [^>]*href="(/studies/retro/report/runs/[^"]*)"[^>]*>([^<]*)</a>'
COUNT = re.compile(r"([\d,]+)(?:/[\d,]+)?(?: \(.*\))?")
# A tile that is no count has one beneath it.
COUNT_BENEATH = re.compile(r"n = ([\d,]+)|^([\d,]+) of [\d,]+;")
OTHER_COUNT = re.compile(r"(\d+) (?:first-try |timed )?(?:failure|correction|mark)")


def default_scale():
    return fill(make_study())


def mixed_scales():
    study = make_study(scale="pass-partial-fail")
    make_task(study, "shop", FOUR)
    return fill(study)


def with_a_probe():
    return add_probe_to(fill(make_study(), each=6))


def mixed_scales_with_probes():
    return add_probe_to(mixed_scales())


def rewards():
    study = make_study(scale="pass-fail")
    make_task(study, "shop", "pass-fail")
    return fill_with_rewards(study)


def counted_links(page):
    """Each with the number that a reader sees, and the heading of its column or tile."""
    content = page.context["content"]
    found = []
    for tile in content.tiles:
        if tile.link and (
            shown := COUNT.fullmatch(tile.value) or COUNT_BENEATH.search(tile.detail)
        ):
            found.append((tile.link, shown[1] or shown[2], tile.title))
    for table in (table for card in content.cards for table in card.tables):
        for row in table.rows:
            for index, (text, link) in enumerate(row.cells):
                link = link or ("" if index else row.link)
                if shown := COUNT.fullmatch(text):
                    title = "Runs" if "/" in text else table.number_columns[index]
                    found.append((link, shown[1], title))
    sentences = [content.headline, *(each for card in content.cards for each in card.text)]
    for pieces in (getattr(each, "pieces", ()) for each in sentences):
        for text, link in pieces:
            is_of_runs = re.search("finding=(compared|wrong|answered)", link)
            found.append((link, text, "Runs" if is_of_runs else "In a sentence"))
    found = [each for each in found if "/report/runs/" in each[0]]
    on_the_page = {
        unescape(link) for link, text in re.findall(TO_RUNS, page.text) if COUNT.fullmatch(text)
    }
    assert on_the_page <= {link for link, _, _ in found}
    return [(link, int(number.replace(",", "")), title) for link, number, title in found]


@pytest.mark.parametrize(
    ("make", "query", "fewest"),
    [
        (default_scale, "by=model", 40),
        (default_scale, "by=effort&where=model=Alpha&without=3&measure=steps", 25),
        (mixed_scales, "by=batch&ignore=effort", 30),
        (rewards, "", 6),
        (with_a_probe, "by=model&where=effort=Low&where=effort=High&without=4", 60),
        (mixed_scales_with_probes, "by=model", 60),
    ],
)
def test_every_count_opens_the_runs_that_it_counts(db, client_of, make, query, fewest):
    study = make()
    client = client_of(make_person("lead", study, "lead"))
    pages = [f"{reverse(each.route, args=['retro'])}?{query}" for each in SECTIONS]
    compared = "effort&a=Low&b=High" if "where" in query else "model&a=Alpha&b=Beta"
    pages.append(f"/studies/retro/report/compare/?factor={compared}&{query}")
    if study.tasks.filter(probes__isnull=False):
        pages = [each for each in pages if re.search("checks|methods", each)]
    wrong, opened = [], {}
    for address in pages:
        page = client.get(address)
        assert page.status_code == 200, address
        for link, number, title in counted_links(page) if page.context["content"] else ():
            if link not in opened:
                context = client.get(link).context
                opened[link] = context["page"].paginator.count, context["content"].headline
            runs, headline = opened[link]
            stated = OTHER_COUNT.search(headline)
            if re.search(r"[?&]run=", link):  # A row of one run, whatever it counts of it.
                expected = number if runs == 1 else None
            elif stated and not re.search("runs|failing", title, re.IGNORECASE):
                expected = int(stated[1])
            else:
                expected = runs
            if number != expected:
                wrong.append(f"{title} {number} on {address} opens {link}: {headline}")
    assert not wrong, "\n".join(wrong)
    assert len(opened) >= fewest


def test_an_exclusion_opens_only_the_runs_excluded_for_its_reason(db, client_of):
    client = client_of(make_person("lead", default_scale(), "lead"))
    links = counted_links(client.get("/studies/retro/report/methods/"))
    opened = [client.get(link).context["content"].headline for link, _, _ in links]
    assert opened == [
        "2 runs: excluded, for the reason “Wrong prompt”.",
        "1 run: excluded, for the reason “Outage”.",
    ]
