CLASSES = {"results": "report agreement"}
NAMING = "report"
