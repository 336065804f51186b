from grading.scoring.models import Evidence

CLASSES = {
    "grader": "my-gradings grade-next",
    "own grading": """workbench workbench-state documentation own-screenshot mark note rate
        add-screenshot remove-screenshot write-correction send-corrections withdraw-correction
        attach-result control-launch could-tell pass-on debrief submit own-evidence own-picture
        add-evidence own-findings finding-file""",
    "adjudicator": "disputes next-dispute",
    "own dispute": """dispute dispute-state dispute-documentation dispute-file
        dispute-revision dispute-launch dispute-reason decide""",
    "own launch": "open-pane",
}


def plant(planted):
    """`evidence.plant` has put names in what these graders have recorded."""
    for own in planted.own.values():
        pictures = Evidence.objects.filter(grading__code=own["code"], kind="picture")
        own["picture"] = pictures.values_list("pk", flat=True).first() or 0
    return {}
