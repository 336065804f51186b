import pytest

from benchmark.artifacts import blobs
from benchmark.inputs import BadInput
from benchmark.sandbox.diagnose.logfile import LogFile
from grading.blinding import terms
from grading.blinding.logs import LogFollower
from grading.blinding.masking import HIDDEN, masker_for
from grading.scoring import launches
from tests.support.factories import make_person, make_run, make_study, open_next


@pytest.fixture
def run(study):
    levels = {"stack": "React", "model": "Zephyr 4.7", "effort": "High"}
    return make_run(study, "quokka-1", levels, files={"Dockerfile": "FROM scratch"})


def masked(study, text):
    return masker_for(study).mask(text).replace(HIDDEN, "#")


def test_models_are_found_however_an_agent_names_them(study):
    text = b"> Main model: wombat-2 with diff edit format  \n> Weak model: lab/bilby-3  \n"
    text += b'{"currentModel":"quoll-4"} {"model": {\n  "id": "dingo-5"}}'
    make_run(study, "a").transcripts.create(name="t", blob=blobs.put(text), size=len(text))
    assert masked(study, "wombat-2; bilby-3; quoll-4; dingo-5") == "#; #; #; #"


def test_models_in_settings_and_transcripts_are_terms(study):
    run = make_run(study, "quokka", agent_settings={"model": "lab/wombat-2:free"})
    make_run(study, "numbat", agent_settings={"model": 5})
    assert masked(study, "Wombat 2; wombat; bilby-3") == "#; #; bilby-3"
    # The name lies across two of the reader's chunks.
    text = b" " * (2**20 - 14) + b'{"model":"bilby-3"} {"model": "Board"}'
    run.transcripts.create(name="t.jsonl", blob=blobs.put(text), size=len(text))
    assert masked(study, "Bilby 3; a board") == "#; a board"
    sources = {term.text: term.source for term in terms.terms_of(study.pk)}
    assert [sources[name] for name in ("wombat-2", "bilby-3", "bilby", "quokka")] == [
        *(terms.Source.SETTINGS, terms.Source.TRANSCRIPT, terms.Source.FAMILY, terms.Source.RUN)
    ]


def test_an_exempt_term_is_hidden_only_beside_another_and_only_in_its_study(study, run):
    other = make_study("other")
    text = "Built with React; Zephyr 4.7 React; the OpenAI API"
    assert masked(study, text) == "Built with #; #; the # API"
    terms.exempt(study, "react", actor=None)
    terms.exempt(study, "Open AI", actor=None)
    assert masked(study, text) == "Built with React; #; the OpenAI API"
    assert masked(other, "OpenAI") == "#"
    terms.add(study, "React", actor=None)
    assert masked(study, text) == "Built with #; #; the OpenAI API"
    assert list(study.history.values_list("action", "subject")) == [
        ("exempted a term", "React"),
        ("exempted a term", "openai"),
        ("ended an exemption", "React"),
    ]


@pytest.mark.parametrize("term", ["High", "Project Moth"])
def test_an_added_term_is_hidden_however_ordinary_until_it_is_removed(study, run, term):
    terms.add(study, term, actor=None)
    assert masked(study, f"a {term.lower()} one") == "a # one"
    terms.exempt(study, term, actor=None)
    assert masked(study, f"a {term} one") == f"a {term} one"
    assert not study.term_choices.exists()


@pytest.mark.parametrize(
    ("action", "text"),
    [
        *((terms.add, text) for text in ("", "-", "a", "x" * 201, "a\0b", "react", "Moth")),
        *((terms.exempt, text) for text in ("", "unlisted", "High", "claude")),
    ],
)
def test_a_change_that_makes_no_sense_changes_nothing(study, run, action, text):
    terms.add(study, "moth", actor=None)
    terms.exempt(study, "claude", actor=None)
    with pytest.raises(BadInput):
        action(study, text, actor=None)
    assert (study.term_choices.count(), study.history.count()) == (2, 2)


def test_the_list_is_read_again_only_when_it_may_have_changed(study, django_assert_num_queries):
    first = masker_for(study)
    with django_assert_num_queries(3):
        assert masker_for(study) is first
    make_run(study, "quokka")
    assert masked(study, "quokka") == "#"


def test_an_open_workbench_gets_its_log_afresh_when_the_list_changes(study, run):
    grader = make_person("grader-a", study, "grader")
    grading = open_next(study, grader)
    launch = launches.current(grading)[0]
    LogFile(launch.key).write(["Project Moth is up"])
    follower = LogFollower(grader, grading.code)
    assert follower.news()[0]["lines"] == ["Project Moth is up"]
    assert follower.news() == []
    terms.add(study, "project-moth", actor=None)
    assert follower.news()[0] == {
        "mode": launch.mode,
        "fresh": True,
        "lines": [f"{HIDDEN} is up"],
        "services": [],
    }
    assert terms.topic(study.pk) in follower.topics
