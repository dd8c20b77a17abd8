import pyarrow.parquet as pq
import pytest

from daydream.corpus.local_files import import_selected
from daydream.corpus.selection import GameSelection
from daydream.settings import FilterSettings

EVERY_GAME = GameSelection(FilterSettings(), quota=None, sample=False, seed=1, distinct=False)


@pytest.fixture(scope="session")
def import_content(rules_of, tmp_path_factory):
    """A function that imports every usable game of a path, a text or bytes. It returns rows and a report."""
    folder = tmp_path_factory.mktemp("mes parties é")  # A path may have spaces and accents.
    out = folder / "out.parquet"

    def run(content, rules="chess", name="games.pgn", encoding=None):
        if isinstance(content, str):
            content = content.encode()
        if isinstance(content, bytes):
            path = folder / name
            path.write_bytes(content)
        else:
            path = content
        if isinstance(rules, str):
            rules = rules_of(rules)
        report = import_selected([path], out, rules, EVERY_GAME, encoding)
        return pq.read_table(out).to_pylist(), report

    return run
