from django.urls import URLPattern, URLResolver, include, path

from grading.console.views import (
    assignment,
    files,
    launches,
    people,
    plans,
    revisions,
    runs,
    studies,
)

of_a_run = [
    path("", runs.run, name="run"),
    path("gradings/<int:grading_id>/reopen/", runs.reopen, name="reopen-grading"),
    path("gradings/<int:grading_id>/calibrate/", assignment.calibrate, name="calibrate"),
    path("stop-calibrating/", assignment.stop_calibrating, name="stop-calibrating"),
    path("as-a-grader/", assignment.preview, name="preview-as-grader"),
    path("revisions/<int:revision_id>/", revisions.revision, name="revision"),
    path("revisions/<int:revision_id>/start/", revisions.start, name="start-revision"),
    path("revisions/<int:revision_id>/log/<slug:mode>/", revisions.smoke_log, name="smoke-log"),
    path("revisions/<int:revision_id>/file/", files.file, name="artifact-file"),
    path("revisions/<int:revision_id>/zip/", files.revision_zip, name="revision-zip"),
    path("transcripts/<int:transcript_id>/", files.transcript, name="download-transcript"),
    path("screenshots/<int:screenshot_id>/", files.screenshot, name="lead-screenshot"),
]

of_a_study: list[URLPattern | URLResolver] = [
    path("", studies.study_start, name="study"),
    path("runs/", runs.runs, name="runs"),
    path("runs/<int:run_id>/", include(of_a_run)),
    path("launches/", launches.board, name="launches"),
    path("launches/retry/", launches.retry, name="retry-launches"),
    path("launches/setup/", launches.setup, name="launch-setup"),
    path(
        "launches/accommodations/<int:accommodation_id>/withdraw/",
        launches.withdraw,
        name="withdraw-accommodation",
    ),
    path("plans/", plans.plans, name="plans"),
    path("plans/new/", plans.write, name="new-plan"),
    path("plans/<int:plan_id>/", plans.plan, name="plan"),
    path("plans/<int:plan_id>/edit/", plans.write, name="edit-plan"),
    path("plans/<int:plan_id>/start/", plans.start, name="start-plan"),
    path("plans/<int:plan_id>/pause/", plans.pause, name="pause-plan"),
    path("plans/<int:plan_id>/delete/", plans.delete, name="delete-plan"),
    path("rubric/", studies.rubric, name="rubric"),
    path("rubric/<str:key>.toml", studies.download_rubric, name="download-rubric"),
    path("settings/", studies.study_settings, name="study-settings"),
    path("settings/grading/", assignment.settings, name="assignment"),
    path("people/", people.people, name="people"),
    path("people/grade-too/", people.grade_too, name="grade-too"),
    path("people/<int:person_id>/link/", people.new_link, name="new-link"),
    path("people/<int:person_id>/remove-role/", people.remove_role, name="remove-role"),
]

urlpatterns = [
    path("", studies.home, name="home"),
    path("new-study/", studies.new_study, name="new-study"),
    path("rubrics/<slug:name>.toml", studies.download_built_in_rubric, name="built-in-rubric"),
    path("studies/<slug:slug>/", include(of_a_study)),
]
