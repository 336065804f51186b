"""Where Plotly's script is installed, found without importing Plotly."""

from importlib.metadata import distribution
from pathlib import Path

PLOTLY_SCRIPT = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
