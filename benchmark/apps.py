from importlib import import_module

from django.apps import AppConfig


class BenchmarkConfig(AppConfig):
    name = "benchmark"

    def ready(self) -> None:
        import_module("benchmark.sandbox.tasks")  # Each registers its job handlers.
        import_module("benchmark.agents.tasks")
