CLASSES = {"results": "report failures agreement"}
NAMING = "report failures"
