import pyarrow.parquet as pq
import pytest

from daydream.corpus.local_files import import_chosen
from daydream.corpus.selection import Choice
from daydream.settings import FilterSettings


@pytest.fixture(scope="session")
def read_back(rules_of, tmp_path_factory):
    """Import a file, or text or bytes, with no filter and duplicates kept. Gives the rows and the report."""
    folder = tmp_path_factory.mktemp("mes parties é")

    def run(content, rules="chess", name="games.pgn", encoding=None):
        path, out = content, folder / "out.parquet"
        if isinstance(content, str | bytes):
            path = folder / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        rules = rules_of(rules) if isinstance(rules, str) else rules
        report = import_chosen(
            [path], out, rules, Choice(FilterSettings(), None, False, 1, distinct=False), encoding
        )
        return pq.read_table(out).to_pylist(), report

    return run
