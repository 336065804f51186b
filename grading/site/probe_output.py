"""What `firsttry probe` prints and writes."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from benchmark.artifacts import blobs
from benchmark.artifacts.models import Revision
from benchmark.probes.agent_settings import MODEL_LABELLED, is_model_labelled
from benchmark.probes.models import EvidenceKind, Finding, Probe, Probing
from benchmark.sandbox.diagnose.logfile import clean

Row = dict[str, Any]


def rows_for(probe: Probe, revisions: list[Revision], *, trial: bool = False) -> list[Row]:
    own = probe.probings.filter(trial=trial, revision__in=revisions).defer("log", "trial_script")
    probings = {each.revision_id: each for each in own}
    criteria: dict[int, Row] = {each.pk: {} for each in revisions}
    findings = Finding.objects.filter(probing__in=own, criterion__retired_at=None)
    columns = ("probing__revision", "criterion__key", "result", "why")
    in_order = findings.order_by("criterion__position").values_list(*columns)
    for revision, key, result, why in in_order:
        criteria[revision][key] = {"finding": result, "why": why}
    about = {"task": probe.task.key, "probe": probe.name}
    return [
        {"run": each.run.name, **about, "model_labelled": is_model_labelled(probe.kind)}
        | {
            name: getattr(probings.get(each.pk), name, None) or None
            for name in ("status", "mode", "fault", "seconds")
        }
        | {"criteria": criteria[each.pk]}
        for each in revisions
    ]


def as_text(rows: list[Row]) -> str:
    lines = []
    for row in rows:
        mode = f" in {row['mode']} mode" if row["mode"] else ""
        label = f", {MODEL_LABELLED}" if row["model_labelled"] else ""
        lines.append(f"{row['run']}: {row['status'] or 'not probed'}{mode}{label}")
        lines += _wrapped("  ", row["fault"]) if row["fault"] else []
        width = max(map(len, row["criteria"]), default=0)
        for key, found in row["criteria"].items():
            lines += _wrapped(f"  {key:<{width}}  {found['finding']:<9}", found["why"])
    statuses = Counter(row["status"] or "not probed" for row in rows)
    results = Counter(each["finding"] for row in rows for each in row["criteria"].values())
    tallies = [
        f"{title}: " + ", ".join(f"{count} {name}" for name, count in tally.most_common())
        for title, tally in (("Runs", statuses), ("Findings", results))
        if tally
    ]
    return "\n".join([*map(clean, lines), "", *tallies])


def write_evidence(trial: Probing, folder: Path) -> Iterator[str]:
    """Writes its files there, and gives the lines that tell of all its evidence and its log."""
    for finding in trial.findings.select_related("criterion").prefetch_related("evidence"):
        criterion, files = finding.criterion, 0
        yield from ["", f"Criterion {criterion.key}"] if finding.evidence.all() else []
        for each in finding.evidence.all():
            text = each.text
            if each.blob:
                files += 1
                ending = "webp" if each.kind == EvidenceKind.PICTURE else "txt"
                stem = f"{criterion.position:02}-{slugify(criterion.key)}-{files}-pane-{each.pane}"
                (path := folder / f"{stem}.{ending}").write_bytes(blobs.read(each.blob))
                text += f": {path}"
            yield f"  {f'Pane {each.pane}' if each.pane else '':<8}{each.kind:<10}{text}"
    if trial.log:
        yield from ["", "Log", *(f"  {line}" for line in trial.log.splitlines())]


def _wrapped(opening: str, text: str) -> list[str]:
    wrapper = textwrap.TextWrapper(100, opening, " " * len(opening), break_on_hyphens=False)
    return wrapper.wrap(text) or [opening.rstrip()]
