"""The folders that Daydream reads and writes, both in a checkout and in an installed package."""

from pathlib import Path

from platformdirs import user_cache_path

RESULTS = Path("results")  # Builds write here, relative to the current folder.
PACKAGE = Path(__file__).resolve().parents[1]  # The folder of the Python package `daydream`.
# The folder that holds Daydream's own workflow/ and config/. A wheel carries them inside the package, and a
# checkout has them at its root.
SHIPPED = PACKAGE / "_shipped" if (PACKAGE / "_shipped").is_dir() else PACKAGE.parent.parent

_VARIANTS_FILE = Path("config/variants.ini")


def cache_folder() -> Path:
    """Return the user's cache folder for Daydream, which on Linux is ~/.cache/daydream."""
    return user_cache_path("daydream")


def variant_files() -> list[Path]:
    """Return the files that define rule sets: the shipped variants.ini, then the current folder's if any."""
    files = [SHIPPED / _VARIANTS_FILE]
    if _VARIANTS_FILE.is_file():
        files.append(_VARIANTS_FILE)
    return files
