"""The forms for a probe of each kind, and for the share of runs that is withheld."""

from typing import Any

from django import forms

from benchmark.agents.providers import PROVIDERS
from benchmark.agents.settings import ONLY_FOR_COMMANDS, TITLES
from benchmark.probes import agent_settings
from benchmark.probes.models import Probe
from benchmark.studies.models import Task
from benchmark.wording import count
from grading.access.edit_form import EditForm
from grading.studies.probes import tasks_with_no_probe

TEXT = {"rows": 2, "spellcheck": "false"}


class ShareForm(EditForm):
    withheld_percent = forms.IntegerField(
        label="Share of runs withheld, in percent", min_value=0, max_value=100
    )


class ProbeForm(EditForm):
    name = forms.CharField(
        max_length=60,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="For reports and tables. Graders never see it.",
    )

    def __init__(self, data: Any, probe: Probe, **initial: Any) -> None:
        own = {name: getattr(probe, name) for name in self.base_fields if hasattr(probe, name)}
        super().__init__(data, initial=own | initial)
        self.probe = probe

    def values(self) -> dict[str, Any]:
        return dict(self.cleaned_data)

    def other_tasks(self) -> list[Task]:
        """Those that get the same new probe."""
        return []


class RunningForm(ProbeForm):
    most_seconds = forms.IntegerField(
        label="Most seconds per revision", min_value=10, max_value=7200
    )


class ScriptField(forms.CharField):
    """Its lines keep their numbers, so it is not stripped."""

    def __init__(self) -> None:
        attributes = {"spellcheck": "false", "wrap": "off", "autocapitalize": "off", "rows": 30}
        super().__init__(
            strip=False,
            widget=forms.Textarea(attributes | {"aria-label": "Script"}),
            error_messages={"required": "The script is empty. Write one, or open a file."},
        )

    def to_python(self, value: Any) -> str:
        return as_script(super().to_python(value) or "")


def as_script(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


class ScriptForm(RunningForm):
    script = ScriptField()
    changed_at = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, probe: Probe, text: str) -> None:
        super().__init__(data, probe, script=text, changed_at=probe.changed_at.isoformat())

    def __getitem__(self, name: str) -> forms.BoundField:
        """A script is too long to send twice, or to quote. `changed_at` stands in for it."""
        bound = super().__getitem__(name)
        if name in ("script", "changed_at"):
            bound.field.show_hidden_initial = False
        return bound

    def clean(self) -> None:
        seen, now = self.cleaned_data.pop("changed_at", ""), self.initial["changed_at"]
        if seen and seen != now and self.cleaned_data.get("script") != self.probe.script:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["changed_at"] = now  # type: ignore[index]
            raise forms.ValidationError(
                "Someone else has saved this script since you opened it, so nothing was saved. "
                "Look at theirs in another tab, or save again to put yours in its place."
            )


class TrialForm(forms.Form):
    script = ScriptField()


class AgentForm(RunningForm):
    agent = forms.ChoiceField(choices=list(TITLES.items()))
    model = forms.CharField(required=False, max_length=200)
    effort = forms.CharField(required=False, max_length=40, help_text="Blank: the agent's own.")
    command = forms.CharField(
        required=False,
        widget=forms.Textarea(TEXT),
        help_text="A shell line that reads the message on standard input.",
    )
    provider = forms.ChoiceField(
        required=False,
        choices=[("", "None"), *((name, name) for name in PROVIDERS)],
        help_text="The API that the command calls.",
    )
    extra_prompt = forms.CharField(
        required=False,
        widget=forms.Textarea(TEXT),
        help_text="What it should know beyond the rubric, such as a test account.",
    )
    image = forms.CharField(required=False, help_text="Blank: the server's agent image.")
    most_dollars = forms.FloatField(label="Most dollars per revision", min_value=0.01)
    most_cost = forms.FloatField(label="Most dollars in all", min_value=0.01)

    def __init__(self, data: Any, probe: Probe) -> None:
        limits = {
            "most_dollars": agent_settings.most_dollars(probe),
            "most_cost": agent_settings.most_cost(probe),
        }
        super().__init__(data, probe, **probe.agent_settings | limits)
        for name in limits:
            self.fields[name].widget.attrs["step"] = "any"
        self._others = tasks_with_no_probe(probe.task.study).exclude(pk=probe.task_id)
        if number := self._others.count():
            self.fields["everywhere"] = forms.BooleanField(
                label=f"Also add it to the {count(number, 'other task')} with no probe",
                required=False,
                help_text=f"Each task's probe has these limits, so together they may spend "
                f"{number + 1:,} times as much.",
            )

    def clean(self) -> None:
        super().clean()
        needed = "command" if self.cleaned_data.get("agent") == "command" else "model"
        if self.cleaned_data.get(needed) == "":
            self.add_error(needed, f"Give the {needed} that it is to use.")

    def other_tasks(self) -> list[Task]:
        return list(self._others) if self.cleaned_data.get("everywhere") else []

    def values(self) -> dict[str, Any]:
        values = super().values()
        values.pop("everywhere", None)
        given = {name: values.pop(name) for name in agent_settings.NAMES}
        hidden = () if values["agent"] == "command" else ONLY_FOR_COMMANDS
        settings = {name: each for name, each in given.items() if each and name not in hidden}
        return values | {"agent_settings": settings}
