from typing import Any

from django import forms
from django.utils.text import slugify

from benchmark.inputs import BadInput
from benchmark.studies import rubric
from benchmark.studies.models import Route, Study
from grading.accounts.forms import UsernameField
from grading.accounts.models import Role
from grading.console.actions import may_be_automatic
from grading.exchange.rubrics import rubric_from_file

LARGEST_RUBRIC = 2_000_000
OWN = "own"
NAME_HINT = "Graders see the name, so keep models, agents and other levels out of it."


class RubricForm(forms.Form):
    """Its cleaned `rubric` is a Rubric, unless one is yet to be written."""

    source = forms.ChoiceField(label="Rubric", widget=forms.RadioSelect)
    file = forms.FileField(
        label="Rubric file",
        required=False,
        help_text="TOML, JSON or a table. A download of any rubric shows the form.",
    )

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        names = rubric.built_in_names()
        choices = [(name, f"Built in: {rubric.built_in(name).title}") for name in names]
        source: Any = self.fields["source"]
        source.choices, source.initial = [*choices, ("file", "From a file")], names[0]

    def clean(self) -> None:
        source, file = self.cleaned_data.get("source"), self.cleaned_data.get("file")
        # A chosen file wins: without scripts, nothing moves the radio button to it.
        if file and file.size > LARGEST_RUBRIC:
            self.add_error("file", f"{file.name} is over 2 MB, which is too large for a rubric.")
        elif file:
            try:
                self.cleaned_data["rubric"] = rubric_from_file(file.read(), file.name)
            except BadInput as error:
                self.add_error("file", forms.ValidationError(error.problems))
        elif source == "file" and "file" not in self.errors:
            self.add_error("file", "Choose a file, or a built-in rubric.")
        elif source and source not in ("file", OWN):
            self.cleaned_data["rubric"] = rubric.built_in(source)


class NewStudyForm(RubricForm):
    name = forms.CharField(
        max_length=200, help_text=NAME_HINT, widget=forms.TextInput({"autofocus": True})
    )
    slug = forms.SlugField(
        max_length=60,
        required=False,
        help_text="A short name for addresses and commands, made from the name if left blank. "
        "Graders see it too, and it cannot change.",
    )
    field_order = ["name", "slug"]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        source: Any = self.fields["source"]
        source.choices = [*source.choices, (OWN, "Write my own, on the next page")]

    def clean_slug(self) -> str:
        proposed = slugify(self.cleaned_data.get("name", ""))[:60].strip("-")
        slug: str = self.cleaned_data["slug"] or proposed
        if not slug and "name" in self.cleaned_data:
            raise forms.ValidationError("Give a slug: letters a to z, digits and hyphens.")
        return slug


class SettingsForm(forms.Form):
    name = forms.CharField(max_length=200, help_text=NAME_HINT)
    description = forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Only leads and exporters see this.",
    )
    route = forms.ChoiceField(label="Correction route", widget=forms.RadioSelect)
    outbound_network = forms.BooleanField(
        label="Let running apps reach the network",
        required=False,
        help_text="Artifacts are untrusted code: allow it only if the task needs it. "
        "It applies to new launches, not to builds.",
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, initial={name: getattr(study, name) for name in self.base_fields})
        route: Any = self.fields["route"]
        choices = [(Route.RECORDED, "Recorded: the grader writes down what was sent elsewhere")]
        choices.append((Route.RELAY, "Relay: a lead takes it to the agent, and uploads the result"))
        if study.route == Route.AUTOMATIC or may_be_automatic(study):
            choices.append((Route.AUTOMATIC, "Automatic: First Try sends it to the run's agent"))
        else:
            route.help_text = (
                "Automatic is offered once every run with an artifact has an agent that can be "
                "resumed. Say which under Corrections."
            )
        route.choices = choices


class InviteForm(forms.Form):
    username = UsernameField(widget=forms.TextInput({"autocomplete": "off"}))
    role = forms.ChoiceField(choices=Role.choices, initial=Role.GRADER)
