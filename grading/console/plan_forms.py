from typing import Any

from django import forms

from benchmark.jobs.registry import LANES
from grading.console.plan_actions import LARGEST_FILE
from grading.console.plan_jobs import LANE


class PlanForm(forms.Form):
    text = forms.CharField(
        label="The plan, in TOML",
        required=False,
        widget=forms.Textarea({"rows": 24, "class": "mono", "spellcheck": "false", "wrap": "off"}),
    )
    file = forms.FileField(
        label="Or a plan file", required=False, help_text="A file takes the place of the text."
    )

    def content(self) -> tuple[bytes, str]:
        """The plan's bytes, and what to call it in a message."""
        if file := self.cleaned_data["file"]:
            return file.read(LARGEST_FILE + 1), file.name
        return self.cleaned_data["text"].encode(), "Plan"


def _dollars(label: str, placeholder: str) -> Any:
    widget = forms.NumberInput({"placeholder": placeholder})
    return forms.FloatField(label=label, required=False, min_value=0, widget=widget)


class LimitsForm(forms.Form):
    concurrency = forms.IntegerField(label="Runs at once", min_value=1, max_value=LANES[LANE])
    max_cost = _dollars("Spending cap, in US dollars", "No cap")
    unknown_cost = _dollars("Count each unknown cost as", "Stop and ask")
