from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import pre_migrate


class GradingConfig(AppConfig):
    name = "grading"

    def ready(self) -> None:
        import_module("grading.blinding.scan")
        import_module("grading.console.plan_jobs")
        import_module("grading.exchange.exports.prepared")
        import_module("grading.exchange.imports.upload_jobs")
        import_module("grading.scoring.tasks")  # Registers its job handlers.
        pre_migrate.connect(
            import_module("grading.installation.upgrades").before_migration, sender=self
        )
