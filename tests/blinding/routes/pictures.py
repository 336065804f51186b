CLASSES = {"public": "drawing-frame"}
