from grading.studies import bulk

CLASSES = {
    "signed in": "home built-in-rubric",
    "owner": "accounts delete-account",
    "any lead": "new-study",
    "member": "study",
    "manager": """rubric download-rubric add-criterion edit-criterion retire-criterion
        restore-criterion progress return-claim study-settings assignment""",
    "configuration": """runs run prices remove-price reopen-grading calibrate stop-calibrating
        preview-as-grader revision start-revision smoke-log artifact-file revision-zip
        download-transcript transcript transcript-text transcript-image launches
        smoke-testing put-back task-service run-recipe
        retry-launches launch-setup withdraw-accommodation plans new-plan plan edit-plan start-plan
        pause-plan delete-plan relay-queue relay-correction agents run-agent blinding change-terms
        try-masking release-document delete-run delete-study history
        batches change-runs take-back""",
}
NAMING = """runs run revision smoke-log artifact-file revision-zip download-transcript launches
    launch-setup run-recipe relay-queue history blinding progress delete-run batches"""


def plant(planted):
    run_ids = list(planted.study.runs.values_list("pk", flat=True))
    return {
        "entry_id": bulk.set_batch(planted.study, run_ids, "Dingo 2 in May", actor=None).entry.pk
    }
