import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from benchmark.artifacts.archives import is_archive
from benchmark.artifacts.locations import unreadable
from benchmark.inputs import BadInput
from benchmark.studies.spend import CostSource, Spend
from benchmark.transcripts.costs import spend_of_reading, why_unknown
from benchmark.transcripts.events import Tokens
from benchmark.transcripts.list_prices import list_version
from benchmark.transcripts.parsing import parse_file
from benchmark.transcripts.prices import NO_MODEL, NO_PRICE
from benchmark.transcripts.reading import Reading
from benchmark.wording import count
from grading.site.command import FirstTryCommand, add_format_option, study_named

KINDS = {
    "input_uncached": "Uncached input",
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "output": "Output",
    "reasoning": "  of it, reasoning",
    "total": "Total",
}
CURES = {
    NO_MODEL: "Give one with --model",
    NO_PRICE: "Set one in a study, and name that with --study",
}


class Command(FirstTryCommand):
    help = "Give a transcript's models, tool calls, tokens and cost."
    example = "transcript session.jsonl --format json"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "files", metavar="FILE", nargs="+", type=Path, help="a transcript, and its subagents'"
        )
        add_format_option(parser)
        parser.add_argument("--model", default="", help="to price by, if the file names none")
        parser.add_argument("--study", metavar="SLUG", help="use this study's own prices")

    def handle(self, *arguments: Any, **options: Any) -> None:
        study = study_named(options["study"]) if options["study"] else None
        summaries = []
        for path in dict.fromkeys(options["files"]):
            try:
                if not path.is_file() or is_archive(path):
                    cause = (
                        "this is not a single file" if path.exists() else "there is no such file"
                    )
                    raise BadInput(f"{path}: {cause}. Name the transcript itself, unpacked.")
                summaries.append(summary := parse_file(path))
            except OSError as error:
                raise unreadable(str(path), error) from error
            if summary.format == "text":
                self.warn(f"{path}: this is in no known format, so its usage is unknown.")
            if skipped := summary.damaged_lines:
                self.warn(f"{path}: skipped {count(skipped, 'damaged line')}.")
            if skipped := summary.unknown_records:
                self.warn(f"{path}: skipped {count(skipped, 'record')} of unknown type.")
        reading = Reading(summaries)
        spend = spend_of_reading(reading, study, model=options["model"])
        gaps = why_unknown(reading, study, model=options["model"])
        if options["format"] == "json":
            self.stdout.write(json.dumps(_fields(reading, spend, gaps), indent=2))
        else:
            self.stdout.write(_text(reading, spend, gaps))


def _counts(tokens: Tokens) -> dict[str, int | None]:
    return {kind: getattr(tokens, kind) if tokens.known else None for kind in KINDS}


def _fields(reading: Reading, spend: Spend, gaps: list[str]) -> dict[str, Any]:
    return {
        "format": reading.format,
        "models": reading.models,
        "tool_calls": reading.tool_calls,
        "tools": dict(reading.tools.most_common()),
        "cost": spend.cost,
        "cost_source": spend.cost_source or None,
        "cost_at_least": spend.cost_at_least,
        "cost_unknown_because": gaps,
        "price_list": list_version() if CostSource.PRICED in spend.cost_source else None,
        "tokens": _counts(reading.tokens),
        "billed_tokens": _counts(reading.bill.tokens),
        "prompts": sum(file.prompts for file in reading.files),
        "replies": sum(file.replies for file in reading.files),
        "damaged_lines": reading.damaged_lines,
        "unknown_records": sum(file.unknown_records for file in reading.files),
    }


def _text(reading: Reading, spend: Spend, gaps: list[str]) -> str:
    tally = ", ".join(f"{tool} {calls:,}" for tool, calls in reading.tools.most_common())
    rows = {
        "Format": reading.format,
        "Models": ", ".join(reading.models) or "unknown",
        "Tool calls": f"{reading.tool_calls:,}" + (f" ({tally})" if tally else ""),
        "Cost": _cost(reading, spend, gaps),
    }
    lines = [*(f"{label:<12}{value}" for label, value in rows.items()), "", "Tokens"]
    for kind, tokens in _counts(reading.tokens).items():
        lines.append(f"  {KINDS[kind]:<20}{'unknown' if tokens is None else f'{tokens:,}':>13}")
    if (billed := reading.bill.tokens.total) > reading.tokens.total:
        lines += ["", f"The cost is for {billed:,} tokens, with calls that are not shown here."]
    return "\n".join(lines)


def _cost(reading: Reading, spend: Spend, gaps: list[str]) -> str:
    if spend.cost is not None:
        source = f" ({list_version()})" if CostSource.PRICED in spend.cost_source else ""
        return f"${spend.cost:,.4f}, {spend.source_in_words}{source}"
    if not reading.tokens.known:
        return "unknown: there are no token counts"
    least = f", but at least ${spend.cost_at_least:,.4f}" if spend.cost_at_least else ""
    cures = [CURES[gap] for gap in gaps if gap in CURES]
    return ". ".join([f"unknown{least}: {'; '.join(gaps)}", *cures])
