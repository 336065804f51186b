from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import pre_migrate


class GradingConfig(AppConfig):
    name = "grading"

    def ready(self) -> None:
        pre_migrate.connect(
            import_module("grading.installation.upgrades").before_migration, sender=self
        )
        import_module("grading.scoring.misses")  # It follows up findings, whoever stores them.
