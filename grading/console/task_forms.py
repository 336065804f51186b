"""The forms that make and change a task, and its ratings."""

from typing import Any

from django import forms
from django.utils.text import slugify

from benchmark.inputs import BadInput
from benchmark.studies import rubric
from grading.console.rubric_forms import Text
from grading.scoring.task_changes import POINTS, check_points


def _points(label: str, initial: int) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=0, max_value=1_000_000, initial=initial)


class TaskForm(forms.Form):
    title = forms.CharField(max_length=200)
    specification = Text(8, longest=100_000, help_text="What the agent is asked to build.")
    first_try_points = _points("First try", 3)
    after_one_correction_points = _points("After one correction", 2)
    broken_points = _points("Broken", 1)

    def clean(self) -> None:
        if set(POINTS) <= self.cleaned_data.keys():
            try:
                check_points(*(self.cleaned_data[name] for name in POINTS))
            except BadInput as error:
                raise forms.ValidationError(str(error)) from None

    def points(self) -> list[forms.BoundField]:
        return [self[name] for name in POINTS]

    def others(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in POINTS]


class NewTaskForm(TaskForm):
    key = forms.SlugField(
        max_length=60,
        required=False,
        help_text="Its name in tables and commands. If blank, it is made from the title.",
    )
    criteria = Text(
        6,
        required=True,
        help_text="One thing to check on each line, in the order of grading, such as "
        "“Add a card”. Each gets its steps, layer and weight afterwards.",
    )
    field_order = ["title", "key"]

    def rubric(self) -> rubric.Rubric:
        data: dict[str, Any] = self.cleaned_data
        titles = filter(None, map(str.strip, data["criteria"].split("\n")))
        content = {
            "key": data["key"] or slugify(data["title"]) or "task",
            "title": data["title"],
            "specification": data["specification"],
            "points": {name: data[f"{name}_points"] for name in rubric.DEFAULT_POINTS},
            "criteria": [{"title": title} for title in titles],
        }
        return rubric.from_mapping(content, "The task")


class RatingForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="Such as Visual quality.")
    guidance = Text(3, help_text="What 1 and 5 mean.")
