from django.urls import path

from grading.exchange.imports import views

urlpatterns = [
    path("studies/<slug:slug>/import/", views.import_page, name="import"),
    path("studies/<slug:slug>/import/<int:upload_id>/", views.upload_page, name="upload"),
]
