"""What a bundle does not carry, and why. A test holds every model and field to this or `PARTS`."""

# Name a model, a model's field, or a whole app. A field that is left out gets its default.
_REASONS = {
    "Access belongs to an installation, and a bundle must not be able to give any": [
        *("auth", "axes", "sessions", "grading.Membership", "grading.SignInLink"),
        *("grading.Person.password", "grading.Person.is_owner", "grading.Person.last_login"),
        "grading.Person.created_at",
        "grading.ApiToken",
    ],
    "It opens pages or names containers, so it is made anew": [
        *("grading.Grading.code", "grading.Grading.owner_key"),
        *("grading.Adjudication.code", "grading.Adjudication.owner_key"),
        *("benchmark.SmokeTest.key", "benchmark.Launch.key", "benchmark.Probing.key"),
    ],
    "It is worked out again from what is carried": [
        *("contenttypes", "grading.NamedModels", "grading.Scan"),
        *("grading.Lineup", "grading.Cell", "grading.Ticket", "grading.WithheldShare"),
        *("benchmark.Artifact.file_count", "benchmark.Artifact.size"),
    ],
    "It is the state of work on one machine": [
        *("benchmark.Job", "benchmark.Build", "grading.Pane", "grading.Visit"),
        *(
            f"benchmark.{model}.{name}"
            for model in ("Launch", "SmokeTest")
            for name in ("build", "faults", "priority", "turn")
        ),
        *("benchmark.Launch.addresses", "benchmark.Launch.renewal", "benchmark.Launch.used_at"),
        *("benchmark.Plan.faults_in_a_row", "benchmark.Cell.rehearsal"),
        *("benchmark.Worker", "grading.Upload", "grading.PreparedExport"),
        *("benchmark.Launch.worker", "benchmark.Launch.via", "benchmark.Launch.lost_data"),
        *("benchmark.SmokeTest.worker", "benchmark.Picture.fault"),
        *(
            f"benchmark.Probing.{name}"
            for name in ("trial", "trial_script", "criteria_done", "turn", "ended_as")
        ),
    ],
    "It only tells an open tab that it is stale, or that a write has arrived": [
        *("grading.Mark.version", "grading.Correction.version", "grading.Grading.write_keys"),
        "grading.Evidence.key",
    ],
    "It only bounds what one installation's graders can store": ["grading.Evidence.size"],
    "It is about what an installation's leads have seen": ["benchmark.Study.checklist_done"],
    "It only lets a grader undo their last step": ["grading.Mark.undo"],
    "It is about no one study": ["grading.Deletion"],
    "Whoever imports the bundle chooses it": ["benchmark.Study.slug"],
}
NOT_BUNDLED = {name: reason for reason, names in _REASONS.items() for name in names}
