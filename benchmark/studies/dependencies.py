from collections.abc import Sequence

from benchmark.studies.models import Criterion


def active_dependencies(criteria: Sequence[Criterion]) -> dict[str, list[str]]:
    """By key, for one task. What depended on a retired criterion depends on what that one did."""
    retired = {each.key: each.depends_on for each in criteria if each.retired_at}
    if not retired:
        return {each.key: list(dict.fromkeys(each.depends_on)) for each in criteria}

    def resolved(keys: list[str]) -> list[str]:
        found = (resolved(retired[key]) if key in retired else [key] for key in keys)
        return list(dict.fromkeys(key for keys in found for key in keys))

    return {each.key: resolved(each.depends_on) for each in criteria}
