from django.urls import path

from grading.reports.checks import views

urlpatterns = [
    path("studies/<slug:slug>/report/checks/", views.checks, name="checks"),
    path("studies/<slug:slug>/report/checks/add/", views.edit, name="add-check"),
    path("studies/<slug:slug>/report/checks/edit/<slug:check_key>/", views.edit, name="edit-check"),
]
