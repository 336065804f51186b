"""The code that records a grader's evidence, put together for a probe's browser."""

from functools import cache
from pathlib import Path

from django.contrib.staticfiles import finders

# Those parts of the shim that only watch. The browser itself tells of downloads.
_WATCHING = ("passwords", "recorder", "naming", "steps", "errors")
# Here the app is on localhost itself, and there is no workbench to tell.
_SHIM = """function (name) {
  "use strict";
  const [send, { origin, port, protocol }] = [window[name], window.location];
  delete window[name];
  if (!send || !/^https?:$/.test(protocol)) return;
  const pane = {
    isProbed: true, origin, dashboard: origin,
    mainPort: port || 80, marker: name, workerMarker: name, shimPath: "<anonymous>",
  };
  %s
  {
    const { Element } = window;
    const tell = (type, details = {}) => void send(type, details).catch(() => {});
    const [isInnerFrame, heard] = [top !== window, new Map()];
    addEventListener(name, () => heard.get("finish-typing")());
    %s
  }
}"""


@cache
def sources() -> dict[str, str]:
    """For programs/recording.py."""
    watching = "".join(_read(f"preview/shim/{part}") for part in _WATCHING)
    return {
        "shim": _SHIM % (_read("preview/shim/addresses"), watching),
        "reports": _read("workbench/reports"),
        "passwords": _read("workbench/passwords"),
    }


def _read(name: str) -> str:
    return Path(str(finders.find(f"js/{name}.js"))).read_text(encoding="utf-8")
