import gc
from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import pre_migrate


class GradingConfig(AppConfig):
    name = "grading"

    def ready(self) -> None:
        # A large report holds enough objects to set off several full collections, which find
        # nothing and took a quarter of its time. Young garbage is collected as often as ever.
        gc.set_threshold(*gc.get_threshold()[:2], 100)
        pre_migrate.connect(
            import_module("grading.installation.upgrades").before_migration, sender=self
        )
        import_module("grading.scoring.misses")  # It follows up findings, whoever stores them.
