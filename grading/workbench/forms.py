"""The shapes of the workbench's writes. The rules of grading are checked in `scoring`."""

from typing import Any

from django import forms

from grading.blinding.gradings import MODES

MODE_CHOICES = [(mode, mode) for mode in MODES]


class Text(forms.CharField):
    """Taken exactly as typed."""

    def __init__(self) -> None:
        super().__init__(required=False, strip=False)
        self.validators.clear()  # A pasted log can hold a null, which must not cost the text.


class Keys(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return True  # The rubric is checked in `scoring`.


class Words(Text):
    def clean(self, value: Any) -> frozenset[str]:
        return frozenset(super().clean(value).split())


class Shape(forms.Form):
    """Never shown or changed, so its fields need not be copied for each request."""

    def __init__(self, *given: Any) -> None:
        fields, self.base_fields = self.base_fields, {}  # type: ignore[misc]
        super().__init__(*given)
        self.fields = fields


class NoFields(Shape):
    pass


class TextForm(Shape):
    text = Text()


class CriterionForm(Shape):
    key = forms.CharField()


class MarkForm(CriterionForm):
    version = forms.IntegerField(required=False)
    revision = forms.IntegerField()
    mode = forms.ChoiceField(choices=MODE_CHOICES, required=False)
    kind = forms.CharField()
    reason = Text()
    blocked_by = forms.CharField(required=False)
    blocks = forms.BooleanField(required=False)
    message = Text()
    fixed_by = forms.IntegerField(required=False)
    receipts = Words()


class NoteForm(CriterionForm):
    text = Text()
    replacing = Text()


class RatingForm(Shape):
    key = forms.CharField()
    value = forms.IntegerField(required=False)
    replacing = forms.IntegerField(required=False)


class AddScreenshotForm(CriterionForm):
    image = forms.FileField()


class RemoveScreenshotForm(CriterionForm):
    digest = forms.CharField()


class NumberForm(Shape):
    number = forms.IntegerField()


class CorrectionForm(NumberForm):
    version = forms.IntegerField()
    message = Text()
    keys = Keys(required=False)
    unkept = Text()
    receipts = Words()
    mode = forms.ChoiceField(choices=MODE_CHOICES, required=False)


class ResultForm(NumberForm):
    archive = forms.FileField(required=False, label="Corrected artifact")
    transcript = forms.FileField(required=False)


class LaunchForm(Shape):
    mode = forms.ChoiceField(choices=MODE_CHOICES)
    command = forms.CharField()
