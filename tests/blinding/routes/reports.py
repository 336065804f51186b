CLASSES = {"results": "report failures cost methods report-runs report-file agreement"}
NAMING = "report failures cost methods report-runs report-file"
