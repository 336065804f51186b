CLASSES = {
    "public": "sign-in sign-out",
    # A link that does not exist, and the demo's switch outside the demo.
    "closed": "use-link switch-person",
    "owner": "create-owner",  # The owner is sent home.
    "signed in": "password",
    "member": "seal",
    "manager": "people grade-too new-link remove-role",
}
