"""What a run's turns sent to the provider, for its page."""

from collections import defaultdict

from benchmark.agents.models import Sent
from benchmark.studies.models import Run


def sent_by_turn(run: Run) -> list[tuple[str, list[Sent]]]:
    """Each turn's name and rows, with those of the agent's own conversation first."""
    turns = defaultdict(list)
    for row in run.sent.all():
        turns[row.owner, row.turn].append(row)
    corrected = any(owner for owner, _ in turns)
    graders = {each.owner_key: each.grader_name for each in run.gradings.all()} if corrected else {}
    delivery = "First delivery" if run.task.scale.has_corrections else "Delivery"
    return [
        (
            f"Correction {turn} by {graders.get(owner) or 'a grader'}" if owner else delivery,
            sorted(rows, key=lambda row: not row.main),
        )
        for (owner, turn), rows in turns.items()
    ]
