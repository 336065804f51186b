from django.urls import path

from grading.workbench import evidence, views, writes

urlpatterns = [
    path("studies/<slug:slug>/grade/", views.my_gradings, name="my-gradings"),
    path("studies/<slug:slug>/grade/next/", views.grade_next, name="grade-next"),
    path("grade/<code>/", views.workbench, name="workbench"),
    path("grade/<code>/state/", views.state, name="workbench-state"),
    path("grade/<code>/documentation/", views.documentation, name="documentation"),
    path("grade/<code>/screenshots/<int:number>/", views.screenshot, name="own-screenshot"),
    path("grade/<code>/evidence/", evidence.entries, name="own-evidence"),
    path("grade/<code>/pictures/<int:picture>/", evidence.picture, name="own-picture"),
    path("grade/<code>/findings/", views.findings, name="own-findings"),
    path("grade/<code>/findings/<finding_file>/", views.finding_file, name="finding-file"),
    path("grade/<code>/add-evidence/", evidence.add, name="add-evidence"),
    path("grade/<code>/mark/", writes.mark, name="mark"),
    path("grade/<code>/note/", writes.note, name="note"),
    path("grade/<code>/rate/", writes.rate, name="rate"),
    path("grade/<code>/add-screenshot/", writes.add_screenshot, name="add-screenshot"),
    path("grade/<code>/remove-screenshot/", writes.remove_screenshot, name="remove-screenshot"),
    path("grade/<code>/write/", writes.write_correction, name="write-correction"),
    path("grade/<code>/send/", writes.send_corrections, name="send-corrections"),
    path("grade/<code>/withdraw/", writes.withdraw_correction, name="withdraw-correction"),
    path("grade/<code>/attach/", writes.attach_result, name="attach-result"),
    path("grade/<code>/launch/", writes.control_launch, name="control-launch"),
    path("grade/<code>/could-tell/", writes.could_tell, name="could-tell"),
    path("grade/<code>/pass-on/", writes.pass_on, name="pass-on"),
    path("grade/<code>/debrief/", views.debrief, name="debrief"),
    path("grade/<code>/submit/", writes.submit, name="submit"),
]
