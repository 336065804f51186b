from grading.exchange.imports.models import Upload

CLASSES = {"configuration": "import upload"}
NAMING = "import upload"


def plant(planted):
    upload = Upload.objects.create(
        study=planted.study,
        person=planted.people["lead"],
        files={"path": "quokka_run_7.zip"},
        state=Upload.State.REFUSED,
    )
    return {"upload_id": upload.pk}
