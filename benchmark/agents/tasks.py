from benchmark.agents import container
from benchmark.jobs.registry import handler


@handler("agents.remove-strays", lane="upkeep", every=600)
def remove_strays() -> None:
    container.remove_strays()
