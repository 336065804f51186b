from django.urls import path

from grading.exchange.imports import views

urlpatterns = [
    path("studies/<slug:slug>/import/", views.import_page, name="import"),
]
