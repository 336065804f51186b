from django.apps import AppConfig
from django.db.models.signals import post_migrate


class SiteConfig(AppConfig):
    name = "grading.site"

    def ready(self) -> None:
        # Access goes by role, so Django's permission rows would only slow the first start.
        post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
