from grading.accounts import tokens

CLASSES = {
    "public": "sign-in sign-out",
    # A link that does not exist, and the demo's switch outside the demo.
    "closed": "use-link switch-person",
    "owner": "create-owner",  # The owner is sent home.
    "signed in": "password tokens",
    "own token": "revoke-token",
    "member": "seal",
    "manager": "people grade-too new-link remove-role",
}


def plant(planted):
    exporter = planted.people["exporter"]
    tokens.create(exporter, "notebook")
    return {"token_id": exporter.tokens.get().pk}
