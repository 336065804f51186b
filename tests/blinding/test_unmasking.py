from benchmark.sandbox.diagnose.logfile import LogFile
from grading.blinding.gradings import OwnGrading
from grading.blinding.masking import HIDDEN
from grading.scoring import launches
from tests.support.factories import make_person, make_run, open_next


def test_the_agent_gets_quoted_log_lines_whole_and_the_grader_never_does(study):
    make_run(study, "run-1", {"model": "Quokka"}, files={"Dockerfile": "FROM scratch"})
    grading = open_next(study, make_person("grader", study, "grader"))
    log = ["No module named 'quokka_helpers'", "at quokka_a.py", "at quokka_b.py"]
    LogFile(launches.current(grading)[0].key).write(log)
    own = OwnGrading(grading.grader, grading.code)
    typed = f"It crashes:\n  No module named '{HIDDEN}'\nat {HIDDEN}"
    own.write_correction(1, typed, ["2"], 0)

    sent = grading.corrections.get().for_the_agent
    assert sent == f"It crashes:\n  No module named 'quokka_helpers'\nat {HIDDEN}"
    assert "quokka" not in repr(own.show()).lower()
    own.write_correction(1, "It crashes.", ["2"], 1)
    assert grading.corrections.get().for_the_agent == "It crashes."
