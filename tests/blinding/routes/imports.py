CLASSES = {"configuration": "import"}
