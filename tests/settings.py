"""The product's settings, on a data folder that is thrown away."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("FIRSTTRY_")]:
    if _name not in ("FIRSTTRY_BUILD_NETWORK", "FIRSTTRY_AGENT_IMAGE"):
        del os.environ[_name]
os.environ["FIRSTTRY_HOME"] = tempfile.mkdtemp(prefix="firsttry-tests-")
atexit.register(shutil.rmtree, os.environ["FIRSTTRY_HOME"], ignore_errors=True)

from grading.site.settings import *  # noqa: E402, F403
from grading.site.settings import ALLOWED_HOSTS, DATABASES, HOME  # noqa: E402

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]
# A file, as in use: threads share it under the same locks.
DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}  # type: ignore[assignment]
DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # type: ignore[index]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
