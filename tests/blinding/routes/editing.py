CLASSES = {
    "manager": """checklist new-task edit-task add-rating edit-rating move-rating move-criterion
        remove-criterion""",
    "configuration": "factors derive-factor factor level edit-run exclude-run",
}
NAMING = "factors derive-factor level edit-run"


def plant(planted):
    level = planted.run.levels.get().level
    scale = planted.run.task.rating_scales.first()
    return {"factor_id": level.factor_id, "level_id": level.pk, "scale_id": scale.pk}
