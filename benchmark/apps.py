from importlib import import_module

from django.apps import AppConfig


class BenchmarkConfig(AppConfig):
    name = "benchmark"

    def ready(self) -> None:
        import_module("benchmark.sandbox.tasks")  # Registers its job handlers.
