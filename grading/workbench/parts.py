"""The parts of the workbench that can change, each of which replaces the element of its id.

A part is rendered from its own values and nothing else, so their digest tells whether a page
already shows it. The values are all from the allow-list, so a digest gives nothing away.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from grading.access.permissions import Standing
from grading.blinding.types import BlindFindings, BlindGrading, BlindLaunch

NUMBER_KEYS = "1234567890"  # From the worst up, so that no habit reverses a mark on another scale.
ROOM_IN_A_ROW = 3, 12  # How many outcomes fit side by side, and with how long a label.


@dataclass
class Part:
    template: str
    values: dict[str, Any]

    @cached_property
    def digest(self) -> str:
        values = json.dumps([self.template, self.values], default=vars)
        return hashlib.blake2b(values.encode(), digest_size=6).hexdigest()

    def html(self) -> SafeString:
        return render_to_string(f"workbench/{self.template}", self.values)


class Parts:
    """`shown` are the page's digests. With no `launches`, it keeps those that it shows."""

    def __init__(
        self,
        grading: BlindGrading,
        standing: Standing,
        launches: Sequence[BlindLaunch] | None,
        shown: Sequence[str] = (),
    ) -> None:
        def part(template: str, fields: str, **values: Any) -> Part:
            return Part(template, {"grading": _pick(grading, fields), **values})

        # With corrections, the three outcomes have keys and buttons of their own.
        outcomes = () if grading.has_corrections else grading.outcomes
        self.outcomes = list(zip(reversed(NUMBER_KEYS[: len(outcomes)]), outcomes, strict=True))
        self.worst = grading.outcomes[-1]
        most, longest = ROOM_IN_A_ROW
        listed = len(outcomes) > most or any(len(each.label) > longest for each in outcomes)
        self.heading = part(
            "state.html#heading",
            "task_title state_label locked calibration preview first_delivery_only could_tell "
            "blind recorded records_evidence revision round rubric_version has_corrections",
            worst=self.worst.key,
            corrections=len(grading.corrections),
        )
        self.criteria = [
            (
                criterion,
                Part(
                    "criterion.html#head",
                    {
                        "criterion": vars(criterion),
                        "has_recheck_dot": criterion.invites_recheck and not grading.locked,
                        "number": number,
                    },
                ),
                part(
                    "criterion.html#verdicts",
                    "locked first_delivery_only",
                    criterion=_pick(criterion, "locked state outcome reason draft screenshots"),
                    outcomes=self.outcomes,
                    listed=listed,
                    number=number,
                ),
            )
            for number, criterion in enumerate(grading.criteria, 1)
        ]
        self.ratings = [
            (rating, part("criterion.html#rating", "locked reopened", rating=rating, number=number))
            for number, rating in enumerate(grading.ratings, 1)
        ]
        self.next_step = part(
            "state.html#next-step",
            "code locked reopened recorded round marked drafts waiting why_not_send why_not_submit",
            criteria=len(grading.criteria),
            slug=standing.slug,
            is_sealed_lead=standing.sealed and standing.may["manage"],
        )
        self.launches = part(
            "stage.html#launches",
            "code locked state_label calibration has_corrections first_delivery_only",
            launches=launches,
        )
        self.correction_count = Part(
            "stage.html#correction-count", {"corrections": len(grading.corrections)}
        )
        self.corrections = part(
            "corrections.html", "locked recorded first_delivery_only corrections"
        )
        self.all = [
            *(() if launches is None else [self.launches]),
            self.heading,
            self.next_step,
            *((self.correction_count, self.corrections) if grading.has_corrections else ()),
            *(each for _, *pair in self.criteria for each in pair),
            *(each for _, each in self.ratings),
        ]
        self._shown = set(shown)
        self._kept = shown[:1] if launches is None else ()  # The launches' digest comes first.

    def digests(self) -> str:
        return " ".join([*self._kept, *(part.digest for part in self.all)])

    def changed(self) -> list[Part]:
        return [part for part in self.all if part.digest not in self._shown]


def findings_part(findings: BlindFindings) -> Part:
    return Part("findings.html#findings", {"probe": findings})


def _pick(source: object, fields: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in fields.split()}
