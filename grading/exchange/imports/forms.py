from typing import IO, Any

from django import forms

from benchmark.artifacts.limits import IMPORT_LIMITS
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from benchmark.studies.rubric import built_in_names

FILES = ("path", "rubric", "factors", "grades", "ratings")


def _file(label: str, help_text: str = "") -> forms.FileField:
    return forms.FileField(label=label, help_text=help_text, required=False, allow_empty_file=True)


class ImportForm(forms.Form):
    path = _file("Choose a file")
    task = forms.ChoiceField(required=False, help_text="For runs whose files name no task.")
    rubric = _file("Rubric", "TOML, JSON or a table. It adds a task for these runs.")
    factors = _file("Factors", "A run column, and a column for each factor.")
    grades = _file("Grades", "Marks that were made elsewhere.")
    ratings = _file("Ratings", "A run column, and a column for each rating.")
    no_sheet_marks = forms.BooleanField(
        label="Leave out the score sheets’ marks",  # noqa: RUF001
        help_text="Otherwise they are kept as an earlier grading, which graders never see.",
        required=False,
    )

    def __init__(self, study: Study, *arguments: Any) -> None:
        super().__init__(*arguments)
        tasks = dict(study.tasks.values_list("key", "title"))
        built_in = [(name, f"{name} (built in)") for name in built_in_names() if name not in tasks]
        only = next(iter(tasks.values())) if len(tasks) == 1 else "As the files say"
        choices = [("", only), *(tasks.items() if len(tasks) > 1 else ()), *built_in]
        self.fields["task"].choices = choices  # type: ignore[attr-defined]

    def clean(self) -> None:
        if not self.given_files():
            raise forms.ValidationError("Choose an archive, a folder or a table first.")
        if self.cleaned_data.get("task") and self.cleaned_data.get("rubric"):
            raise forms.ValidationError("Choose a task or a rubric file, but not both.")
        try:
            for file in self.files.values():
                IMPORT_LIMITS.check_packed(file.name, file.size)  # type: ignore[union-attr, arg-type]
        except BadInput as error:
            raise forms.ValidationError(str(error)) from error

    def given_files(self) -> dict[str, IO[bytes]]:
        return {name: file for name in FILES if (file := self.cleaned_data.get(name))}
