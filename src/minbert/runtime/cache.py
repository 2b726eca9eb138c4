"""The folder for what minbert keeps between runs and can do without."""

import os
from pathlib import Path

import platformdirs

from minbert.runtime.home import expanded


def cache_folder() -> Path:
    chosen = os.environ.get("MINBERT_CACHE")
    return Path(expanded(chosen)) if chosen else platformdirs.user_cache_path("minbert", appauthor=False)
