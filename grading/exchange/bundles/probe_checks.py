"""What a bundle's probes must keep to, beyond the types of their fields."""

from benchmark.inputs import BadInput
from benchmark.probes import agent_settings, scripts
from benchmark.probes.models import Probe
from grading.exchange.bundles.values import Incoming, Record, Wrong


class ProbeCheck:
    """Give it every record, in the order of the parts."""

    def __init__(self, incoming: Incoming) -> None:
        self._incoming = incoming
        self._criteria: list[int] = []  # Their tasks.
        self._seen: set[tuple[object, ...]] = set()

    def check(self, part: str, record: Record) -> None:
        if part == "criteria":
            self._criteria.append(record["task"])
        elif part == "probes":
            self._check_probe(record)
            self._pause(record)
        elif part == "probings":
            self._once((record["probe"], record["revision"]), "with its probe and revision")

    def _once(self, key: tuple[object, ...], words: str) -> None:
        if key in self._seen:
            raise Wrong(f"the only one {words}")
        self._seen.add(key)

    def _check_probe(self, record: Record) -> None:
        task, kind = record["task"], record["kind"]
        self._once((task, record["name"].lower()), "with its task and name")
        if record["shown"]:
            self._once((task,), "of its task that is shown")
        if any(self._criteria[number - 1 : number] != [task] for number in record["outdated_for"]):
            raise Wrong("outdated only for criteria of its own task")
        if len(record["script"]) > (scripts.LONGEST if kind == Probe.Kind.SCRIPT else 0):
            raise Wrong(
                f"of the kind script to have one, of at most {scripts.LONGEST:,} characters"
            )
        if record["agent"] or record["agent_settings"]:  # A bundle of results has neither.
            if kind != Probe.Kind.AGENT:
                raise Wrong("of the kind agent to have one")
            try:
                agent_settings.check(record["agent"], record["agent_settings"])
            except BadInput as error:
                raise Wrong(f"an agent that a lead could have set up ({error})") from error

    def _pause(self, record: Record) -> None:
        """Whoever made the bundle wrote its scripts, and chose its agents' commands and limits."""
        if record["kind"] == Probe.Kind.OUTSIDE:
            return
        record["paused"] = True
        if record["script"] or record["agent"]:
            work = "script" if record["script"] else "agent settings, which can spend money,"
            self._incoming.warn(
                f"The probe {record['name']} arrives paused. Read its {work} before you resume it.",
                of_settings=True,
            )
