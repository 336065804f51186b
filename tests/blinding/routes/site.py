CLASSES = {"public": "health ready"}
