CLASSES = {"results": "export export-table"}
NAMING = "export-table"
