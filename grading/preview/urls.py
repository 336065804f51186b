from django.urls import path

from grading.preview import drawing, views

urlpatterns = [
    path("panes/<slug:key>/<int:pane>/", views.open_pane, name="open-pane"),
    path("panes/drawing/", drawing.drawing_frame, name="drawing-frame"),
]
