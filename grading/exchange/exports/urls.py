from django.urls import path

from grading.exchange.exports import views

urlpatterns = [
    path("studies/<slug:slug>/export/", views.export_page, name="export"),
    path(
        "studies/<slug:slug>/export/<slug:table>.<slug:format>", views.download, name="export-table"
    ),
]
