"""The examples of the guides and of the model card do what they show. The tutorial has its own test."""

import pytest

from daydream.evaluation.release import USAGE_TEXT

from support.manual import PAGES, ROOT, assert_output_matches, blocks_in, run_python_session

pytestmark = pytest.mark.slow

RUNNABLE = {"python", "pycon", "console"}
BLOCKS = {page.name: blocks_in(page.read_text()) for page in PAGES if page.parent.name == "docs"}
del BLOCKS["tutorial.md"]
GUIDES = {name: blocks for name, blocks in BLOCKS.items() if RUNNABLE & {each.language for each in blocks}}


def test_the_examples_are_found():
    assert {"model.md", "probes.md", "dreams.md", "outside.md", "importing.md"} <= GUIDES.keys()


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_examples_run_in_an_empty_folder(guide, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    names = {}
    for block in GUIDES[guide]:
        if block.language in ("csv", "pgn"):
            (project.folder / block.file_name).write_text(block.text)
        elif block.language == "python":
            exec(block.text, names)
        elif block.language == "pycon":
            run_python_session(block, names)
        elif block.language == "console":
            assert_output_matches(block.output, project.daydream(*block.arguments))


def test_the_model_cards_example_runs(built):
    [block] = blocks_in(USAGE_TEXT.format(model=built("micro") / "model"))
    names = {}
    exec(block.text, names)
    assert len(names["dreamer"].sample([], n=2)) == 2


def test_the_notebook_runs_and_finds_what_its_text_says(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(ROOT / "docs" / "study.ipynb", as_version=4)
    findings = """
by_check = scores.groupby("in_check")["illegal_mass"].mean()
assert by_check[True] > 2 * by_check[False]
assert errors["reason"].mode()[0] == "king_in_check"
assert set(errors.query("reason == 'king_in_check'")["fault"]) == {"head"}
gaps = patching["donor not in check"] - patching["donor in check"]
assert gaps["head.summary"] > 0.5 > 0.1 > gaps.drop("head.summary").abs().max()
steered = steering["in check"]
assert steered["+0.5 alarm"] < steered["nothing"] / 2 < steered["+0.5 random"]
assert steered["−1 alarm"] > 0.5
"""
    notebook.cells.append(nbformat.v4.new_code_cell(findings))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/svg+xml" in output.get("data", {}) for output in outputs)
