from django.urls import include, path

from grading.console.views import people, studies

of_a_study = [
    path("", studies.study_start, name="study"),
    path("rubric/", studies.rubric, name="rubric"),
    path("rubric/<str:key>.toml", studies.download_rubric, name="download-rubric"),
    path("settings/", studies.study_settings, name="study-settings"),
    path("people/", people.people, name="people"),
    path("people/grade-too/", people.grade_too, name="grade-too"),
    path("people/<int:person_id>/link/", people.new_link, name="new-link"),
    path("people/<int:person_id>/remove-role/", people.remove_role, name="remove-role"),
]

urlpatterns = [
    path("", studies.home, name="home"),
    path("new-study/", studies.new_study, name="new-study"),
    path("rubrics/<slug:name>.toml", studies.download_built_in_rubric, name="built-in-rubric"),
    path("studies/<slug:slug>/", include(of_a_study)),
]
