from typing import Any

from django import forms

from benchmark.studies.models import Run


class RunForm(forms.Form):
    """Each field carries what it showed, so that saving leaves another lead's changes alone."""

    final = forms.ChoiceField(
        label="Artifact",
        widget=forms.RadioSelect,
        choices=[
            ("no", "As delivered: what the agent first handed over"),
            ("yes", "Final: it already has fixes in it"),
        ],
        help_text="New gradings and smoke results of a final artifact stay out of first-try "
        "figures. Its imported marks count.",
    )
    cost_apart = forms.BooleanField(
        label="Its cost is not comparable",
        required=False,
        help_text="For a run that was priced as another model, say. It stays in all other figures.",
    )

    def __init__(self, data: Any, run: Run) -> None:
        initial = {"final": "yes" if run.final else "no", "cost_apart": not run.cost_comparable}
        super().__init__(data, initial=initial)
        if not run.revisions.exists():
            del self.fields["final"]
        had = dict(run.levels.values_list("factor", "level__name"))
        self.factors = {f"factor_{f.pk}": f for f in run.study.factors.prefetch_related("levels")}
        for name, factor in self.factors.items():
            attributes = {"list": f"levels-{factor.pk}", "placeholder": "Unknown"}
            self.fields[name] = forms.CharField(
                label=factor.name.capitalize(),
                max_length=200,
                required=False,
                initial=had.get(factor.pk, ""),
                widget=forms.TextInput({**attributes, "autocomplete": "off"}),
            )
        self.order_fields(list(self.factors))
        for field in self.fields.values():
            field.show_hidden_initial = True

    def levels(self) -> dict[str, str]:
        changed = (name for name in self.changed_data if name in self.factors and name in self.data)
        return {self.factors[name].name: self.cleaned_data[name] for name in changed}

    def flags(self) -> dict[str, bool]:
        flags = {}
        if "final" in self.changed_data:
            flags["final"] = self.cleaned_data["final"] == "yes"
        if "cost_apart" in self.changed_data:
            flags["cost_comparable"] = not self.cleaned_data["cost_apart"]
        return flags
