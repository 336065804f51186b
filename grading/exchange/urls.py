from django.urls import path

from grading.exchange import views

urlpatterns = [
    path("studies/<slug:slug>/import/", views.import_page, name="import"),
    path("studies/<slug:slug>/export/", views.export_page, name="export"),
    path(
        "studies/<slug:slug>/export/<slug:table>.<slug:format>", views.download, name="export-table"
    ),
]
