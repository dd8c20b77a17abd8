"""Where the shipped workflow and config are, in a wheel and in a checkout."""

from pathlib import Path

from platformdirs import user_cache_path

RESULTS = Path("results")
PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = PACKAGE / "_shipped" if (PACKAGE / "_shipped").is_dir() else PACKAGE.parent.parent


def cache_folder() -> Path:
    return user_cache_path("daydream")


def variant_files() -> list[Path]:
    """The shipped rule sets, then those of the current folder."""
    own = Path("config/variants.ini")
    return [SHIPPED / own, *([own] if own.is_file() else [])]
