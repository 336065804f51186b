from typing import Any

from django import forms

from grading.console.factors.deriving import Derivation


class DerivationForm(forms.Form):
    factor = forms.CharField(
        max_length=100,
        help_text="A new factor, or one that the study has.",
        widget=forms.TextInput({"list": "factor-names", "autocomplete": "off"}),
    )
    patterns = forms.CharField(
        max_length=10_000,
        help_text="One on each line. The first that is found in a name decides, in any case.",
        widget=forms.Textarea({"rows": 4, "class": "mono", "spellcheck": "false"}),
    )
    otherwise = forms.CharField(
        label="Level of all other runs",
        max_length=200,
        required=False,
        help_text="Such as None. Leave it blank if their level is unknown.",
    )
    replace = forms.BooleanField(label="Replace levels that runs already have", required=False)

    def derivation(self) -> Derivation:
        """Of what is filled in so far."""
        self.is_valid()
        given: dict[str, Any] = {"factor": "", "patterns": "", **self.cleaned_data}
        return Derivation(**{**given, "patterns": given["patterns"].replace("\r\n", "\n")})
