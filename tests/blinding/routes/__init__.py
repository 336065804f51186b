"""The class of every route, in one module per part of the site.

A module has `CLASSES`, the names of its routes by class. It may have `NAMING`, those that must show
a lead the planted names, and `plant(planted)`, which makes rows and returns its routes' arguments.
"""

import pkgutil
from importlib import import_module

PARTS = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
CLASS_OF = {
    name: kind for part in PARTS for kind, names in part.CLASSES.items() for name in names.split()
}
NAMING = {name for part in PARTS for name in getattr(part, "NAMING", "").split()}
