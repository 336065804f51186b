from django.urls import path

from grading.reports import views

urlpatterns = [
    path("studies/<slug:slug>/report/", views.report, name="report"),
    path("studies/<slug:slug>/report/agreement/", views.agreement, name="agreement"),
]
