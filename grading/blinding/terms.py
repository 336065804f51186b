"""A study's list of terms: where each comes from, and a lead's changes to it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from django.db import transaction
from django.db.models import QuerySet

from benchmark.artifacts import blobs
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.studies.models import Level, Run, Study
from benchmark.transcripts.models import Transcript
from grading.accounts.models import Person
from grading.blinding.models import NamedModels, RemovedLevel, TermChoice
from grading.scoring import history

# Hidden in every study, even inside a longer word.
MAKERS = ["anthropic", "antigravity", "chatgpt", "claude", "copilot", "deepseek", "gemini"]
MAKERS += ["codeium", "gptengineer", "lovable", "openai", "openhands", "qwen", "sonnet"]
MAKERS += ["anysphere", "minisweagent", "tabnine", "windsurf"]
# Hidden in every study, but only as words of their own: an octopus is no model.
SHORT_NAMES = ["aider", "codex", "devin", "gpt", "grok", "haiku", "kimi", "llama", "mistral"]
SHORT_NAMES += ["base44", "cline", "codestral", "devstral", "glm", "junie", "kilocode", "kiro"]
SHORT_NAMES += ["manus", "opencode", "opus", "qodo", "replit", "roocode", "trae", "zhipu"]
SHORT_NAMES += ["cursoragent", "cursorcli", "miniswe", "mswea", "sweagent"]
# Hidden only where a sentence names a product: any style sheet has a cursor.
PRODUCTS = ["Amazon Q", "Amp", "Augment", "Bolt", "Cursor", "Droid", "Emergent", "Firebase Studio"]
PRODUCTS += ["Goose", "Jules", "Kilo", "MiniMax", "Roo", "v0", "Warp", "Zed"]
# They go with a name beside them, as in "GitHub Copilot CLI".
NAME_PARTS = frozenset(
    """agent ai air assistant cli code coder composer flash github google ide instruct lite max mini
    nano next plus preview pro studio thinking turbo""".split()  # noqa: SIM905
)
# Levels and run names like these would blank out half of any log, so they go only beside a term.
ORDINARY = frozenset(
    """agent app auto base baseline basic browser command control default disabled enabled false
    fast full high large light long low main max maximum medium min minimal minimum model new none
    normal off old other plain run short slow small standard test true unknown version with without
    yes""".split()  # noqa: SIM905
)
LONGEST = 200
_VAGUE = {"level", "mode", "name", "setting", "the", "type", "used", "version", "with"}
_EFFORT = {"effort", "reasoning", "thinking"}

# Words end where letter case or kind changes, so `ClaudeOpus47` is three of them.
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]")
# With a digit, since an app's own data has fields such as `"model": "Board"`.
_MODEL_FIELD = re.compile(
    rb'"(?:current|new|selected)?model(?:_?(?:id|name|version))?": ?(?:\{\s*"id": ?)?'
    rb'"(?=[^"]{0,99}\d)([\w.:/@ \[\]-]{2,150})"',
    re.I,
)
_AIDERS_MODEL = re.compile(
    rb"> (?:(?:Main|Editor|Weak) m|M)odel: (?=\S{0,99}\d)([\w.:/@-]{2,150})\s"
)
_FAMILY = re.compile(r"([^\W\d_]{3,})[ _-]?\d")


class Source(StrEnum):
    """A term that has several sources goes by the first."""

    ADDED = "Added by a lead"
    LEVEL = "Levels"
    SETTINGS = "Models in agent settings"
    TRANSCRIPT = "Models in transcripts"
    FAMILY = "Models without their versions"
    BUILT_IN = "Well-known names"
    RUN = "Run names"
    PRODUCT = "Ordinary words, where they name a product"


@dataclass(frozen=True)
class Term:
    text: str
    source: Source
    exempt: bool

    @property
    def ordinary(self) -> bool:
        """Too common to be hidden on its own."""
        is_given = self.source in (Source.ADDED, Source.PRODUCT)
        return not is_given and not is_distinctive(fold(self.text))

    @property
    def is_always_hidden(self) -> bool:
        """Unless it is exempt."""
        return not self.ordinary and self.source != Source.PRODUCT


def fold(text: str) -> str:
    """The same for every spelling of a term."""
    return "".join(WORD.findall(text)).casefold()


def is_distinctive(folded: str) -> bool:
    long_enough = len(folded) > 2 or (len(folded) == 2 and not re.fullmatch("[a-z]+", folded))
    return long_enough and not folded.isdigit() and folded not in ORDINARY


def terms_of(study_id: int) -> list[Term]:
    choices = list(TermChoice.objects.filter(study=study_id))
    exempt = {fold(choice.text) for choice in choices if choice.exempt}
    added = [(choice.text, Source.ADDED) for choice in choices if not choice.exempt]
    terms: dict[str, Term] = {}
    for text, source in (*added, *_derived(study_id)):
        if (key := fold(text)) and key not in terms:
            terms[key] = Term(text, source, key in exempt)
    return list(terms.values())


def _derived(study_id: int) -> Iterator[tuple[str, Source]]:
    runs = Run.objects.filter(study=study_id)
    levels = list(_spellings(Level.objects.filter(factor__study=study_id)))
    levels += RemovedLevel.objects.filter(study=study_id).values_list("name", "of_a_model")
    yield from ((name, Source.LEVEL) for name, _ in levels)
    models = [name for name, of_a_model in levels if of_a_model]
    configured = runs.order_by().values_list("agent_settings__model", flat=True).distinct()
    for source, names in (
        (Source.SETTINGS, configured),
        (Source.TRANSCRIPT, models_in_transcripts(study_id)),
    ):
        # A provider may stand before the name, and a tag after it: `maker/name:tag`.
        for name in sorted({each for each in names if isinstance(each, str)}):
            models.append(re.split(r"[:@\[]", name.rpartition("/")[2])[0])
            yield from ((name, source), (models[-1], source))
    yield from ((name, Source.BUILT_IN) for name in sorted([*MAKERS, *SHORT_NAMES]))
    families = (found[1] for name in models if (found := _FAMILY.match(name)))
    yield from ((name, Source.FAMILY) for name in families if is_distinctive(fold(name)))
    yield from ((name, Source.RUN) for name in runs.values_list("name", flat=True))
    yield from ((name, Source.PRODUCT) for name in PRODUCTS)


def levels_by_factor_word(study_id: int) -> dict[str, set[str]]:
    """Each word that names a factor, to that factor's levels as `fold` gives them."""
    found: dict[str, set[str]] = defaultdict(set)
    levels = Level.objects.filter(factor__study=study_id)
    rows = levels.values_list("name", "aliases", "factor__name", "factor__aliases")
    for name, aliases, factor, factor_aliases in rows:
        words = {word.casefold() for word in WORD.findall(" ".join([factor, *factor_aliases]))}
        words = {word for word in words - _VAGUE if len(word) > 2} or words
        for word in words | (_EFFORT if words & _EFFORT else set()):
            found[word] |= set(map(fold, (name, *aliases)))
    return found


def _spellings(levels: QuerySet[Level]) -> Iterator[tuple[str, bool]]:
    """Every name that the levels have had, and whether it names a model."""
    rows = levels.values_list("name", "aliases", "factor__name", "factor__aliases")
    for name, aliases, factor, factor_aliases in rows:
        of_a_model = any("model" in each.casefold() for each in (factor, *factor_aliases))
        yield from ((spelling, of_a_model) for spelling in (name, *aliases))


def keep_hidden(study: Study, levels: QuerySet[Level]) -> None:
    """Call it before removing the levels, in the same transaction."""
    RemovedLevel.objects.bulk_create(
        RemovedLevel(study=study, name=name, of_a_model=of_a_model)
        for name, of_a_model in _spellings(levels)
    )


def models_in_transcripts(study_id: int, among: Sequence[int] | None = None) -> set[str]:
    transcripts = Transcript.objects.filter(run__study=study_id).order_by()
    if among is not None:
        rows = Transcript.objects.filter(pk__in=among).values_list("pk", "run__study")
        transcripts = Transcript.objects.filter(pk__in=[pk for pk, of in rows if of == study_id])
    unread = transcripts.filter(named_models=None)
    found = [NamedModels(transcript=each, names=_models_in(each.blob)) for each in unread]
    NamedModels.objects.bulk_create(found, ignore_conflicts=True)
    named = NamedModels.objects.filter(transcript__in=transcripts)
    return {name for names in named.values_list("names", flat=True).distinct() for name in names}


def _models_in(blob: str) -> list[str]:
    """Searches the bytes, so that a format which cannot be parsed gives its names up too."""
    names, overlap = set(), b""
    # One lost file must not keep every grader from their logs.
    with suppress(FileNotFoundError), blobs.path_of(blob).open("rb") as content:
        while chunk := content.read(1 << 20):
            for pattern in (_MODEL_FIELD, _AIDERS_MODEL):
                names.update(pattern.findall(overlap + chunk))
            overlap = chunk[-2 * LONGEST :]
    return sorted(name.decode() for name in names)


@transaction.atomic
def add(study: Study, text: str, *, actor: Person | None) -> None:
    """Has the term hidden, even an ordinary word. For an exempt one, that ends the exemption."""
    text = " ".join(text.split())
    if len(fold(text)) < 2 or len(text) > LONGEST or not text.isprintable():
        raise BadInput(
            f"A term has at least two letters or digits, and at most {LONGEST} characters. "
            "Type the name as an app might print it."
        )
    term = _take(study, text)
    if term and not term.exempt and term.is_always_hidden:
        raise BadInput(f"“{term.text}” is hidden already.")
    if term is None or term.ordinary or not (term.exempt or term.is_always_hidden):
        study.term_choices.create(text=text)
    _log(study, actor, "ended an exemption" if term and term.exempt else "added a term", text)


@transaction.atomic
def exempt(study: Study, text: str, *, actor: Person | None) -> None:
    """Lets graders read the term. One that a lead added is just taken off the list."""
    term = _take(study, text)
    if term is None:
        raise BadInput(f"“{text[:LONGEST]}” is not on the list. Exempt the term that hides it.")
    if term.exempt or term.ordinary:
        raise BadInput(f"“{term.text}” is not hidden on its own, so there is nothing to exempt.")
    beneath = _take(study, text) if term.source == Source.ADDED else term
    if beneath and (beneath is term or beneath.is_always_hidden):
        study.term_choices.create(text=term.text[:LONGEST], exempt=True)
        _log(study, actor, "exempted a term", term.text)
    else:
        _log(study, actor, "removed a term", term.text)


def _take(study: Study, text: str) -> Term | None:
    """The term as it stood. Any choice about it is deleted, for the caller to make anew."""
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    key = fold(text)
    term = next((each for each in terms_of(study.pk) if fold(each.text) == key), None)
    for choice in study.term_choices.all():
        if fold(choice.text) == key:
            choice.delete()
    return term


def _log(study: Study, actor: Person | None, action: str, text: str) -> None:
    history.record(study, actor, action, text)
    announce(study_topic(study.pk))
    announce(topic(study.pk))


def topic(study_id: int) -> str:
    """For open workbenches, which may not follow the whole study."""
    return f"terms.{study_id}"
