"""A plan as plain data: its cells, and the order of its runs."""

import hashlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

FULL_FACTORIAL = "full-factorial"
ONE_AT_A_TIME = "one-at-a-time"


@dataclass(frozen=True)
class LevelSpec:
    name: str
    agent: str  # Blank: the plan's.
    prompt: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class FactorSpec:
    name: str
    levels: list[LevelSpec]  # The baseline comes first.


@dataclass(frozen=True)
class CellSpec:
    levels: list[tuple[str, str]]
    agent: str
    settings: dict[str, Any]
    additions: list[str]  # To the task's specification.


@dataclass(frozen=True)
class Definition:
    name: str
    task: str
    agent: str
    settings: dict[str, Any]
    prompt: str
    factors: list[FactorSpec]
    design: str
    replicates: int
    seed: int | None
    baseline_rate: float | None
    may_be_alike: list[str] = field(default_factory=list)  # Factors, as in an A/A comparison.

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        factors = [
            FactorSpec(factor["name"], [LevelSpec(**level) for level in factor["levels"]])
            for factor in stored["factors"]
        ]
        return cls(**{**stored, "factors": factors})

    @property
    def cell_count(self) -> int:
        sizes = [len(factor.levels) for factor in self.factors]
        return math.prod(sizes) if self.design == FULL_FACTORIAL else 1 + sum(sizes) - len(sizes)

    def runs_per_level(self, factor: FactorSpec) -> int:
        """On each side of a comparison of two levels, which uses only matched strata."""
        strata = self.cell_count // len(factor.levels) if self.design == FULL_FACTORIAL else 1
        return strata * self.replicates

    def lets_be_alike(self, one: list[tuple[str, str]], other: list[tuple[str, str]]) -> bool:
        """Whether two cells with these levels may send the same."""
        differing = (a[0] for a, b in zip(one, other, strict=True) if a[1] != b[1])
        return all(factor in self.may_be_alike for factor in differing)

    def cells(self) -> list[CellSpec]:
        return [self._cell(levels) for levels in self._combinations()]

    def _combinations(self) -> Iterator[tuple[LevelSpec, ...]]:
        if self.design == FULL_FACTORIAL:
            yield from itertools.product(*(factor.levels for factor in self.factors))
            return
        baseline = tuple(factor.levels[0] for factor in self.factors)
        yield baseline
        for place, factor in enumerate(self.factors):
            for level in factor.levels[1:]:
                yield (*baseline[:place], level, *baseline[place + 1 :])

    def _cell(self, levels: tuple[LevelSpec, ...]) -> CellSpec:
        settings = dict(self.settings)
        for level in levels:
            settings |= level.settings
        prompts = [self.prompt, *(level.prompt for level in levels)]
        return CellSpec(
            levels=[(f.name, level.name) for f, level in zip(self.factors, levels, strict=True)],
            agent=next((level.agent for level in levels if level.agent), self.agent),
            settings=settings,
            additions=[prompt for prompt in prompts if prompt],
        )


def block(cell_count: int, replicate: int, seed: int) -> list[int]:
    """The order in which one replicate visits the cells, each once.

    Hashes, unlike `random.shuffle`, give the same order on every version of Python.
    """
    return sorted(
        range(cell_count),
        key=lambda cell: hashlib.sha256(f"{seed} {replicate} {cell}".encode()).digest(),
    )


def in_words(levels: list[tuple[str, str]]) -> str:
    return ", ".join(f"{factor}={level}" for factor, level in levels) or "the base settings"
