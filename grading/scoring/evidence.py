"""What is recorded of the app while a criterion is judged."""

# Only kinds that cannot carry a script. A download is kept as plain text, whatever it was called.
PICTURE_TYPES = ("image/webp", "image/jpeg", "image/png")
EVIDENCE_TYPES = (*PICTURE_TYPES, "text/plain")
