CLASSES = {"results": "compare runs-needed"}
NAMING = "compare"
