"""An artifact's documentation, masked and rendered so that it can run and load nothing."""

import posixpath
import re
from urllib.parse import unquote, urlsplit

import nh3
from django.utils.html import format_html
from markdown_it import MarkdownIt

from benchmark.artifacts import store
from benchmark.artifacts.models import Artifact
from benchmark.artifacts.stored_logs import logs_in
from benchmark.artifacts.trees import PACKAGES
from benchmark.inputs import decode
from benchmark.sandbox import known_secrets
from benchmark.studies.models import Study
from grading.blinding import verdicts
from grading.blinding.masking import HIDDEN, masker_for
from grading.blinding.types import BlindDocument
from grading.preview.withheld import AGENTS_OWN

LONGEST = 500_000
_DOCUMENT = re.compile(
    r"\.(md|markdown|rst|adoc)$|(^|/)(readme[^/]*|docs?/.*\.(txt|html?))$"
    r"|(^|/)(openapi|swagger|asyncapi)[^/]*\.(json|ya?ml)$",
    re.IGNORECASE,
)
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_TAGS = {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "s", "strong", "ul"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "table", "tbody", "td", "th", "thead", "tr"}


def is_document(path: str) -> bool:
    *folders, _ = path.split("/")
    is_hidden = any(folder in PACKAGES or folder.startswith(".") for folder in folders)
    return bool(_DOCUMENT.search(path)) and not (is_hidden or AGENTS_OWN.search(path))


def text_of(entry: store.Entry) -> str:
    return decode(store.read(entry, LONGEST))


class Documentation:
    """Documents go by number, since a path may name the run."""

    def __init__(self, artifact: Artifact, study: Study) -> None:
        self._masker, self._released = masker_for(study), verdicts.released_in(study)
        self._secrets = known_secrets.of_artifact(artifact.digest)
        logs = logs_in(artifact).unused
        found = [
            entry
            for entry in store.entries(artifact)
            if is_document(entry.path) and not entry.link and entry.path not in logs
            if entry.blob in self._released or not verdicts.is_held_back(entry.path, text_of(entry))
        ]
        self._entries = sorted(
            found,
            key=lambda entry: (entry.path.count("/"), "readme" not in entry.path.lower()),
        )

    def contents(self) -> list[BlindDocument]:
        return [
            BlindDocument(number, self._masker.mask(entry.path))
            for number, entry in enumerate(self._entries)
        ]

    def read(self, number: int) -> BlindDocument | None:
        if not 0 <= number < len(self._entries):
            return None
        entry = self._entries[number]
        text = self._secrets.hide(text_of(entry))
        if entry.blob not in self._released:
            text = verdicts.without_verdicts(text, HIDDEN)
        if entry.size > LONGEST:
            # The last line may end in half a name, which no term would match.
            text = text.rpartition("\n")[0] + "\n\n(The rest is too long to show.)"
        text = self._masker.mask(text)
        if entry.path.lower().endswith((".md", ".markdown")):
            html = self._render(text, posixpath.dirname(entry.path))
        else:
            html = format_html("<pre>{}</pre>", text)
        return BlindDocument(number, self._masker.mask(entry.path), html)

    def _render(self, text: str, folder: str) -> str:
        numbers = {entry.path: number for number, entry in enumerate(self._entries)}

        def only_to_documents(tag: str, attribute: str, value: str) -> str | None:
            try:
                link = urlsplit(value)
            except ValueError:
                return None
            path = posixpath.normpath(posixpath.join(folder, unquote(link.path)))
            known = path in numbers and not link.netloc
            return f"#document-{numbers[path]}" if known else None

        tokens = _MARKDOWN.parse(text)
        for child in (child for token in tokens for child in token.children or ()):
            # Again, now that entities and escapes are plain letters.
            child.content = self._masker.mask(child.content)
        return nh3.clean(
            _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}),
            tags=_TAGS,
            attributes={"a": {"href"}, "*": set()},
            attribute_filter=only_to_documents,
            link_rel=None,
        )
