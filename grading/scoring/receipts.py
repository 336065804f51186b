"""Proof that a grader was shown a finding.

A mark may wait in the browser while its finding is replaced or hidden. So the page gets a receipt
with each finding and hands it in with the mark, and the server checks that without a query.
"""

from collections.abc import Collection

from django.utils.crypto import salted_hmac

from benchmark.probes.models import Result
from grading.scoring.models import Grading


def name_for(grading: Grading, *facts: object) -> str:
    """For this grading alone. An id would tell in what order the runs came."""
    return salted_hmac(f"findings {grading.code}", repr(facts), algorithm="sha256").hexdigest()[:20]


def receipt(grading: Grading, key: str, result: str) -> str:
    return name_for(grading, "receipt", key, str(result))


def result_in(receipts: Collection[str], grading: Grading, key: str) -> str:
    """The finding that they vouch for, for this criterion. Blank if there is none."""
    if not receipts or grading.findings != Grading.Findings.SHOWN:
        return ""
    return next((each for each in Result.values if receipt(grading, key, each) in receipts), "")
