"""The product's settings, on a data folder that is thrown away.

FIRSTTRY_TEST_DATABASE_URL moves the tests to PostgreSQL, in a database named after the URL's.
"""

import atexit
import os
import shutil
import tempfile

_KEPT = ("FIRSTTRY_BUILD_NETWORK", "FIRSTTRY_AGENT_IMAGE", "FIRSTTRY_TEST_DATABASE_URL")
for _name in [name for name in os.environ if name.startswith("FIRSTTRY_") and name not in _KEPT]:
    del os.environ[_name]
# A build step on the usual network would make Chromium drop requests in other tests.
os.environ.setdefault("FIRSTTRY_BUILD_NETWORK", "none")
os.environ["FIRSTTRY_BROWSER_IMAGE"] = "none"  # Tests of pictures use the fixture `browser_image`.
os.environ["FIRSTTRY_HOME"] = tempfile.mkdtemp(prefix="firsttry-tests-")
atexit.register(shutil.rmtree, os.environ["FIRSTTRY_HOME"], ignore_errors=True)

from grading.site import services  # noqa: E402
from grading.site.settings import *  # noqa: E402, F403
from grading.site.settings import ALLOWED_HOSTS, HOME  # noqa: E402

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]
_database = services.database(os.environ.get("FIRSTTRY_TEST_DATABASE_URL", ""), HOME)
if "sqlite" in _database["ENGINE"]:
    # A file, as in use: threads share it under the same locks.
    _database["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    _database["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES = {"default": _database}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
