"""A damaged cache of compiled kernels is rebuilt."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
from daydream.game.movegen.jit import kernel

@kernel
def double(number):
    return 2 * number

print(double(21), sum(double.stats.cache_hits.values()))
"""


def flipped(content):
    middle = len(content) // 2
    return (
        content[:middle]
        + bytes(byte ^ 255 for byte in content[middle : middle + 64])
        + content[middle + 64 :]
    )


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    (folder / "script.py").write_text(SCRIPT)
    assert run(folder) == "42 0"
    return folder


def run(folder):
    env = os.environ | {"XDG_CACHE_HOME": str(folder)}
    return subprocess.check_output([sys.executable, folder / "script.py"], env=env, text=True).strip()


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [("*.nbi", lambda _: b""), ("*.nbc", lambda content: content[:-100]), ("*.nbc", flipped)],
    ids=["an empty index", "cut code", "changed code"],
)
def test_a_damaged_kernel_is_compiled_again(cache, pattern, damage):
    [file] = cache.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert run(cache) == "42 0"


def test_a_sound_kernel_is_not_even_if_its_checksums_are_damaged(cache):
    [checksums] = cache.rglob("checksums.json")
    checksums.write_text("[1")
    assert run(cache) == "42 1"
