from django.urls import path

from grading.preview import views

urlpatterns = [path("panes/<slug:key>/<int:pane>/", views.open_pane, name="open-pane")]
