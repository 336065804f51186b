from django.urls import path

from grading.console.factors import views

urlpatterns = [
    path("", views.factors, name="factors"),
    path("derive/", views.derive, name="derive-factor"),
    path("<int:factor_id>/", views.factor, name="factor"),
    path("levels/<int:level_id>/", views.level, name="level"),
]
