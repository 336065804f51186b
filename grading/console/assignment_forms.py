from typing import Any

from django import forms

from benchmark.studies.models import Study


class AssignmentForm(forms.Form):
    graders_per_run = forms.IntegerField(
        min_value=1,
        max_value=20,
        help_text="Each starts from the artifact as delivered, and sees nothing of the others.",
    )
    double_percent = forms.IntegerField(
        label="Share of runs graded twice, in percent",
        min_value=0,
        max_value=100,
        help_text="With one grader per run, these get a second. They are drawn from the study's "
        "seed, evenly over configurations. Set it once all runs are in.",
    )
    second_graders_correct = forms.BooleanField(
        label="Second graders send corrections too",
        required=False,
        help_text="If not, they judge the first delivery only, which is quicker and costs nothing.",
    )
    claim_hours = forms.IntegerField(
        label="Hours until an idle claim lapses",
        min_value=1,
        max_value=10_000,
        help_text="Even then it goes back to the pool only if another grader has nothing else.",
    )
    guess_factor_id = forms.TypedChoiceField(
        label="After each submission, ask for a guess of",
        coerce=int,
        empty_value=None,
        required=False,
        help_text="The report then says how well blinding held. Graders see this factor's levels.",
    )
    show_agent_reply = forms.BooleanField(
        label="Show graders the agent's last reply",
        required=False,
        help_text="Names are masked, but its style may still give the agent away.",
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, initial={name: getattr(study, name) for name in self.base_fields})
        guess: Any = self.fields["guess_factor_id"]
        guess.choices = [("", "Nothing"), *study.factors.values_list("pk", "name")]


class RepeatForm(forms.Form):
    percent = forms.IntegerField(
        label="Share of each grader's gradings, in percent", min_value=1, max_value=100, initial=20
    )
    days = forms.IntegerField(
        label="Days to wait first",
        min_value=0,
        max_value=365,
        initial=7,
        help_text="Long enough to forget. A lead who grades stays sealed until they are done.",
    )
