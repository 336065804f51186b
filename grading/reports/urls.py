from django.urls import path

from grading.reports import views

urlpatterns = [
    path("studies/<slug:slug>/report/", views.figures, {"route": "report"}, name="report"),
    path(
        "studies/<slug:slug>/report/failures/",
        views.figures,
        {"route": "failures"},
        name="failures",
    ),
    path("studies/<slug:slug>/report/agreement/", views.agreement, name="agreement"),
]
