"""The forms that reword and add a criterion."""

from typing import Any

from django import forms

from benchmark.studies.models import Criterion, Mode, Task
from benchmark.studies.rubric import CriterionSpec

LONGEST = 20_000


class _Text(forms.CharField):
    def __init__(self, rows: int, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(required=False, max_length=LONGEST, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class WordingForm(forms.Form):
    title = forms.CharField(max_length=200)
    steps = _Text(5, help_text="One step on each line.")
    passing = _Text(2, label="Passes", help_text="An example of passing.")
    failing = _Text(2, label="Fails", help_text="An example of failing.")

    def clean_steps(self) -> list[str]:
        return [step for line in self.cleaned_data["steps"].split("\n") if (step := line.strip())]


def wording_of(criterion: Criterion) -> dict[str, str]:
    return {
        "title": criterion.title,
        "steps": "\n".join(" ".join(step.splitlines()) for step in criterion.steps),
        "passing": criterion.passing,
        "failing": criterion.failing,
    }


class CriterionForm(WordingForm):
    key = forms.CharField(max_length=40, help_text="Its name in tables. It cannot be changed.")
    layer = forms.CharField(
        max_length=40,
        initial="interface",
        help_text="Where its failures lie: environment, interface, persistence, documentation, "
        "or a layer of your own.",
    )
    weight = forms.FloatField(min_value=0, initial=1)
    mode = forms.ChoiceField(
        label="Launch mode", choices=[("", "As the other criteria"), *Mode.choices], required=False
    )
    panes = forms.TypedChoiceField(choices=[(1, "One"), (2, "Two, side by side")], coerce=int)
    depends_on = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    field_order = ["key"]

    def __init__(self, data: Any, task: Task) -> None:
        criteria = list(task.criteria.all())
        numbers = [int(each.key) for each in criteria if each.key.isdecimal()]
        super().__init__(data, initial={"key": max(numbers, default=len(criteria)) + 1})
        self.fields["depends_on"].choices = [  # type: ignore[attr-defined]
            (each.key, f"{each.key}. {each.title}") for each in criteria if not each.retired_at
        ]

    def spec(self) -> CriterionSpec:
        return CriterionSpec(**{**self.cleaned_data, "layer": self.cleaned_data["layer"].lower()})
