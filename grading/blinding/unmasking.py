"""Puts names back into the log lines that a grader quotes, for the agent's eyes only.

Without this, a run whose code uses a masked name would get a worse correction than the others.
"""

from benchmark.sandbox import logs
from grading.blinding.masking import HIDDEN, masker_for
from grading.scoring import launches
from grading.scoring.models import Grading


def unmasked(grading: Grading, message: str) -> str:
    """Blank if there is nothing to put back. A line that could be either of two stays masked."""
    if HIDDEN not in message:
        return ""
    masker, originals = masker_for(grading.study), dict[str, set[str]]()
    for launch in launches.current(grading):
        for line in [*launch.telling_lines.splitlines(), *logs.read_all(launch)]:
            if HIDDEN in (masked := masker.mask(line)):
                originals.setdefault(masked.strip(), set()).add(line.strip())

    def restored(line: str) -> str:
        found = originals.get(line.strip(), set())
        return line.replace(line.strip(), min(found)) if len(found) == 1 else line

    return "\n".join(map(restored, message.strip().splitlines()))
