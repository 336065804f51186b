"""Gathers the packages' models into one Django app."""

import benchmark.agents.models
import benchmark.artifacts.models
import benchmark.contradictions.models
import benchmark.jobs.models
import benchmark.plans.models
import benchmark.probes.models
import benchmark.sandbox.models
import benchmark.studies.models
import benchmark.transcripts.models  # noqa: F401
