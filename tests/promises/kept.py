"""Where each version's samples are kept. `make promises` writes those of this version."""

from importlib.metadata import version
from pathlib import Path

THIS_VERSION = Path(__file__).parent / "samples" / version("firsttry-grading")
EVERY_VERSION = sorted({THIS_VERSION, *THIS_VERSION.parent.glob("[0-9]*")})
# The stand-ins of blinded tables follow from the installation's key.
SECRET_KEY = "the key of the kept samples, which guards nothing"
