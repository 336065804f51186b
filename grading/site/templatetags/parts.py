"""Small pieces that many pages share. Loaded in every template."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from django import template
from django.contrib.staticfiles import finders
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from benchmark import wording
from benchmark.studies import scales

register = template.Library()
register.filter("dollars", wording.dollars)

TONES = {
    "good": {"ready", "submitted", "answered", "built", "done"},
    "busy": {"under-way", "queued", "building", "starting", "sent", "running"},
    "bad": {"build-failed", "start-failed", "unreachable"},
    "warn": {"environment-fault", "probe-fault", "draft"},
}


@cache
def _drawing(name: str) -> str:
    """Drawings go into the page: the browser makes a document of each file that it is sent to."""
    return Path(str(finders.find(name))).read_text(encoding="utf-8").strip()


@cache
def _shapes() -> dict[str, str]:
    return dict(re.findall(r'<symbol id="([\w-]+)"[^>]*>(.*?)</symbol>', _drawing("icons.svg")))


@register.simple_tag
def icon(name: str) -> SafeString:
    shapes = _shapes().get(name, "")
    return SafeString(f'<svg class="icon" viewBox="0 0 16 16" aria-hidden="true">{shapes}</svg>')


@register.simple_tag
def logo() -> SafeString:
    sized = '<svg width="20" height="20" aria-hidden="true"'
    return SafeString(re.sub(r'<svg xmlns="[^"]*"', sized, _drawing("logo.svg")))


@register.simple_tag
def outcome_badge(outcome: str, scale: scales.Scale = scales.DEFAULT) -> SafeString:
    return tone_badge(scale.tone(outcome), scale.label(outcome) if outcome else "")


@register.simple_tag
def tone_badge(tone: str, label: str) -> SafeString:
    """Shape and words carry the outcome too, so colour is never the only signal."""
    if not label:
        return format_html('<span class="muted">{}</span>', "No mark")
    return format_html('<span class="badge {}">{}{}</span>', tone, icon(tone), label)


@register.simple_tag
def status_badge(status: str, label: str = "") -> SafeString:
    tone = next((tone for tone, statuses in TONES.items() if status in statuses), "plain")
    words = label or status.replace("-", " ").capitalize()
    return format_html('<span class="badge dot {}">{}</span>', tone, words)


@register.simple_tag(takes_context=True)
def study_tab(context: Any, route: str, label: str, *also: str) -> SafeString:
    """It is current on every page below its own route, or below one of the others."""
    url, *others = (reverse(each, args=[context["standing"].slug]) for each in (route, *also))
    current = "page" if context["request"].path.startswith((url, *others)) else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, current, label)


@register.filter
def with_quiet_brackets(text: str) -> SafeString:
    """Sets a figure's interval, or its n, back from the figure. The room is kept without one."""
    figure, bracket, rest = text.partition(" (")
    return format_html('{} <span class="muted">{}</span>', figure, bracket.strip() + rest)


@register.filter
def with_figures(numbers: dict[str, float]) -> list[tuple[str, str]]:
    """By name. A template's own `.items` would find a number that is called "items"."""
    return [
        (name, f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}")
        for name, value in sorted(numbers.items())
    ]


@register.filter
def with_code(text: str) -> SafeString:
    """Shows what a diagnosis puts in backticks as code."""
    pieces = re.findall(r"`([^`]+)`|(`?[^`]*)", text)
    marked = (format_html("<code>{}</code>", code) if code else plain for code, plain in pieces)
    return format_html_join("", "{}", ([piece] for piece in marked))
