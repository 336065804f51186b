"""What a group's runs cost, beyond the medians. Only known, comparable costs count."""

from statistics import fmean
from typing import NamedTuple

from grading.reports.groups import Group


class Split(NamedTuple):
    """Means, since medians would not add up to the whole."""

    n: int
    delivery: float
    corrections: float

    @property
    def share(self) -> float | None:
        whole = self.delivery + self.corrections
        return self.corrections / whole if whole else None


def split_of(group: Group) -> Split | None:
    """Of the runs where both are known. A total below its first delivery fits neither."""
    pairs = [
        (first, whole - first)
        for each in group.counted
        if (whole := each.comparable_cost) is not None
        and (first := each.delivery_spend.cost) is not None
        and whole >= first
    ]
    return Split(len(pairs), *map(fmean, zip(*pairs, strict=True))) if pairs else None


def by_cost(groups: list[Group]) -> list[Group]:
    """Those with a cost: the cheapest first, and then the highest rate."""
    priced = (group for group in groups if group.cost.n)
    return sorted(priced, key=lambda group: (group.cost.median, -(group.rate or 0)))


def frontier_of(groups: list[Group]) -> list[Group]:
    """Those with no rival that is better in median cost or in rate, and no worse in either."""
    frontier: list[Group] = []
    # A group that never delivers is no bargain, however cheap.
    for group in by_cost([group for group in groups if group.rate]):
        last = frontier[-1] if frontier else group
        same = (group.cost.median, group.rate) == (last.cost.median, last.rate)
        if same or (group.rate or 0) > (last.rate or 0):
            frontier.append(group)
    return frontier
