import shlex
from typing import Any

from django import forms

from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.places import Packed
from benchmark.studies.models import Study
from benchmark.studies.rubric import built_in_names
from grading.exchange.imports.reading import Sources

FILES = ("path", "rubric", "factors", "grades", "ratings")


def _file(label: str, help_text: str) -> forms.FileField:
    return forms.FileField(label=label, help_text=help_text, required=False, allow_empty_file=True)


class ImportForm(forms.Form):
    path = _file("Runs", "A zip or tar archive, or a runs table.")
    task = forms.ChoiceField(required=False, help_text="For runs whose files name no task.")
    rubric = _file("Rubric", "TOML, JSON or a table. It adds a task for these runs.")
    factors = _file("Factors", "A run column, and a column for each factor.")
    grades = _file("Grades", "Marks that were made elsewhere.")
    ratings = _file("Ratings", "A run column, and a column for each rating.")

    def __init__(self, study: Study, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.study = study
        tasks = dict(study.tasks.values_list("key", "title"))
        built_in = [(name, f"{name} (built in)") for name in built_in_names() if name not in tasks]
        only = next(iter(tasks.values())) if len(tasks) == 1 else "As the files say"
        choices = [("", only), *(tasks.items() if len(tasks) > 1 else ()), *built_in]
        self.fields["task"].choices = choices  # type: ignore[attr-defined]

    def clean(self) -> None:
        if not any(self.cleaned_data.get(name) for name in FILES):
            raise forms.ValidationError("Choose an archive, a folder or a table first.")
        if self.cleaned_data.get("task") and self.cleaned_data.get("rubric"):
            raise forms.ValidationError("Choose a task or a rubric file, but not both.")

    def sources(self, scratch: Scratch) -> Sources:
        """Each upload stands alone, so no path in it can lead to a file of the server's."""
        places: dict[str, Any] = {
            name: Packed(upload.name, scratch.keep(upload))
            for name in FILES
            if (upload := self.cleaned_data[name])
        }
        return Sources(**{"rubric": self.cleaned_data["task"], **places})

    def command(self) -> str:
        """The command that does the same."""
        given = self.cleaned_data if self.is_bound and self.is_valid() else {"path": "PATH"}
        words = ["firsttry", "import", *filter(None, [given["path"]]), "--study", self.study.slug]
        for name in FILES[1:]:
            if value := given.get(name) or (name == "rubric" and given.get("task")):
                words += [f"--{name}", value]
        return shlex.join(map(str, words))
