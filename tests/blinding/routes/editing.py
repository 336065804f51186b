CLASSES = {
    "manager": """checklist new-task edit-task add-rating edit-rating move-rating move-criterion
        remove-criterion scale-for-all""",
    "configuration": """factors derive-factor factor level edit-run exclude-run add-check edit-check
        mend-imported contradictions""",
    "results": "checks",
}
NAMING = "factors derive-factor level edit-run checks edit-check"


def plant(planted):
    level = planted.run.levels.get().level
    scale = planted.run.task.rating_scales.first()
    planted.study.checks.create(key="numbat", name="numbat", layers=["interface"])
    return {
        "factor_id": level.factor_id,
        "level_id": level.pk,
        "scale_id": scale.pk,
        "check_key": "numbat",
    }
