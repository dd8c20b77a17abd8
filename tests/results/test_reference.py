from pathlib import Path

from daydream.results.reference import reference


def test_the_reference_of_result_keys_is_current():
    page = Path(__file__).parents[2] / "docs" / "result-keys.md"
    assert page.read_text() == reference(), "Run `make docs`."
