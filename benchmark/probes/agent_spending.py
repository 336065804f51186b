"""What a probe's agent may spend, on one revision and on all of them together."""

from django.db.models import F

from benchmark.agents.meter import Meter
from benchmark.agents.providers import Provider
from benchmark.probes import agent_settings
from benchmark.probes.models import Probe
from benchmark.transcripts.prices import PriceList


class Budget:
    """Each call is added to `Probe.spent` before the next is made.

    So another worker sees it at once, and it still counts if this one is killed.
    """

    def __init__(self, probe: Probe, provider: Provider) -> None:
        self._own = Probe.objects.filter(pk=probe.pk)
        self._for_revision = agent_settings.most_dollars(probe)
        prices = PriceList(probe.task.study.prices.all())
        self.meter = Meter(self._for_revision, prices, local=provider.is_local_model())
        self.for_all, self.is_all_spent = agent_settings.most_cost(probe), False
        self._added = 0.0

    def settle(self) -> None:
        """Adds what is new, and gives the meter the nearer of the two limits as they now are."""
        counted = self.meter.counted_dollars
        if counted > self._added:
            self._own.update(spent=F("spent") + (counted - self._added))
            self._added = counted
        # A probe that has been deleted has nothing left.
        now = self._own.only("spent", "most_cost").first() or Probe(most_cost=0)
        self.for_all = agent_settings.most_cost(now)
        self.is_all_spent = now.spent >= self.for_all
        for_probe = 0 if self.is_all_spent else counted + self.for_all - now.spent
        self.meter.most_dollars = min(self._for_revision, for_probe)

    @property
    def limit_in_words(self) -> str:
        """The one that was reached, and how to go on."""
        if self.is_all_spent:
            return (
                f"The probe has spent its limit of ${self.for_all:,.2f} for all runs. "
                "Raise that limit in the probe's settings."
            )
        return (
            f"The agent was stopped at its limit of ${self._for_revision:,.2f} for one revision. "
            "Its finished findings are kept. For the rest, raise that limit in the probe's "
            "settings, and probe this run again."
        )

    def in_words(self, cost: float | None) -> str:
        if cost is not None:
            return f"The agent cost ${cost:,.2f}."
        return (
            "The agent's cost is unknown, since its model has no price or a call gave no token "
            f"counts in time. ${self._added:,.2f} was counted towards the limits."
        )
