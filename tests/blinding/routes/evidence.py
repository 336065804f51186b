import re

from django.urls import reverse

from tests.support.evidence import record
from tests.support.routes import client_for

CLASSES = {"results": "mark-page", "configuration": "evidence-file"}
NAMING = "mark-page evidence-file"


def plant(planted):
    """In the marks that are in dispute, and in those of the graders who are at work."""
    names = "Wombat 9, quokka_run_7, token numbat7Xq2Lm9Rt4Vb8"
    for grading in planted.run.gradings.filter(imported=False):
        for kind in ("step", "console", "request", "picture"):
            record(grading, "7", kind, f"{kind}: {names}")
        download = record(grading, "7", "download", "Downloaded 'wombat-9.csv'", names.encode())

    own = planted.own["adjudicator"]
    page = client_for(planted.people["adjudicator"]).get(reverse("dispute", args=[own["code"]]))
    own["file"] = re.search(r'/files/(\w+)/" target="_blank">Downloaded', page.text)[1]
    return {"grading": f"g-{download.grading.uid}", "criterion": "7", "file": download.blob}
