from django.urls import path

from grading.workbench import views, writes

urlpatterns = [
    path("studies/<slug:slug>/grade/", views.my_gradings, name="my-gradings"),
    path("studies/<slug:slug>/grade/next/", views.grade_next, name="grade-next"),
    path("grade/<code>/", views.workbench, name="workbench"),
    path("grade/<code>/state/", views.state, name="workbench-state"),
    path("grade/<code>/documentation/", views.documentation, name="documentation"),
    path("grade/<code>/screenshots/<int:number>/", views.screenshot, name="own-screenshot"),
    path("grade/<code>/mark/", writes.mark, name="mark"),
    path("grade/<code>/note/", writes.note, name="note"),
    path("grade/<code>/rate/", writes.rate, name="rate"),
    path("grade/<code>/add-screenshot/", writes.add_screenshot),
    path("grade/<code>/remove-screenshot/", writes.remove_screenshot),
    path("grade/<code>/write/", writes.write_correction, name="write-correction"),
    path("grade/<code>/send/", writes.send_corrections, name="send-corrections"),
    path("grade/<code>/withdraw/", writes.withdraw_correction),
    path("grade/<code>/attach/", writes.attach_result, name="attach-result"),
    path("grade/<code>/launch/", writes.control_launch),
    path("grade/<code>/submit/", writes.submit, name="submit"),
]
