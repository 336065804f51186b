from tests.support.pictures import add_picture

CLASSES = {"configuration": "gallery side-by-side picture"}
NAMING = "gallery"


def plant(planted):
    revision = planted.run.revisions.get(number=0)
    words = "The first page has a script error: `wombat9 is not defined`."
    picture = add_picture(
        revision, "dev", diagnosis=words, headline=False, lacks=["numbat.example"]
    )
    return {"picture_id": picture.pk, "size": "desktop"}
