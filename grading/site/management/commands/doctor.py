import sys
import textwrap
from typing import Any

from django.conf import settings

from benchmark.agents import doctor as agents
from benchmark.probes import image
from benchmark.sandbox.diagnose.doctor import Check, examine
from grading.installation.addresses import addresses_of, leads_here, safari_is_lost
from grading.site.command import FirstTryCommand


class Command(FirstTryCommand):
    help = "Check what launching apps needs, and say how to mend what is missing."
    example = "doctor"

    def handle(self, *arguments: Any, **options: Any) -> None:
        checks = [*examine(), image.check(), check_names(), *agents.examine()]
        for check in checks:
            self.stdout.write(f"{check.state:<9}{check.name:<18}{check.finding}")
            for line in textwrap.wrap(
                check.cure, 73, break_on_hyphens=False, break_long_words=False
            ):
                self.stdout.write(f"{'':27}{line}")
        if any(check.state == "problem" for check in checks):
            sys.exit(1)


def check_names() -> Check:
    name, host = "Preview names", settings.DASHBOARD_HOST
    if safari_is_lost(host):
        found = f"This Mac does not resolve *.{host} to itself, so Safari cannot open First Try."
        return Check(name, "warning", found, "Use Chrome, Edge or Firefox, or macOS 26 or later.")
    if host.endswith(".localhost"):
        if leads_here(f"pane.{host}"):
            return Check(name, "ok", f"*.{host} resolves to this machine.")
        found = f"Browsers resolve *.{host} themselves. This system does not, so give scripts"
        return Check(name, "ok", f"{found} the name localhost.")
    if not addresses_of(f"pane.{host}"):
        cure = f"Add a wildcard DNS record for *.{host}, or set FIRSTTRY_URL to a name with one."
        return Check(name, "problem", f"Subdomains of {host} do not resolve.", cure)
    if not addresses_of(host):
        cure = f"Add a DNS record for {host} itself, which the wildcard does not cover."
        return Check(name, "problem", f"{host} does not resolve.", cure)
    return Check(name, "ok", f"{host} and its subdomains resolve.")
