"""The Python examples of the docs and of the model card, run on tiny models."""

import re
from pathlib import Path

import pytest

from daydream.evaluation.release import USAGE_TEXT
from daydream.model.folders import PRETRAINED_FOLDER

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in [ROOT / "README.md", ROOT / "config" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
} | {"card": USAGE_TEXT.format(model="model")}
EXAMPLES = {
    name: found for name, text in PAGES.items() if (found := re.findall(r"```python\n(.*?)```", text, re.S))
}


def test_the_examples_are_found():
    assert {"docs/model.md", "card"} <= set(EXAMPLES)


@pytest.mark.parametrize("page", EXAMPLES)
def test_a_pages_examples_run_in_order(page, built, tmp_path, monkeypatch):
    # The shipped model stands for a trained one, and plays beside a tiny corpus.
    (tmp_path / "results" / "grand").mkdir(parents=True)
    (tmp_path / "results" / "grand" / "model").symlink_to(PRETRAINED_FOLDER / "grand" / "model")
    (tmp_path / "results" / "grand" / "corpus.parquet").symlink_to(built("grand") / "corpus.parquet")
    (tmp_path / "results" / "micro").symlink_to(built("micro"))
    (tmp_path / "model").symlink_to(built("micro") / "model")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in EXAMPLES[page]:
        exec(example, names)
    assert len(names["dreamer"].sample([], n=2)) == 2
    if page == "docs/probes.md":
        assert 1 - names["accuracy"] < 0.5 * (1 - names["constant_guess"])
