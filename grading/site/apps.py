from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from grading.site import postgres


class SiteConfig(AppConfig):
    name = "grading.site"

    def ready(self) -> None:
        # Access goes by role, so Django's permission rows would only slow the first start.
        post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
        connection_created.connect(postgres.replace_nuls)
