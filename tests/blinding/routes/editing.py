CLASSES = {
    "configuration": "factors derive-factor factor level edit-run exclude-run",
}
NAMING = "factors derive-factor level edit-run"


def plant(planted):
    level = planted.run.levels.get().level
    return {"factor_id": level.factor_id, "level_id": level.pk}
