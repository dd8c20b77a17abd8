import pytest
from PIL import Image, ImageColor

from daydream.evaluation.sweep import gather_cells, play_cell, play_dream_modes
from daydream.near_misses.reasons import REASONS
from daydream.reports.drawing.palette import REASON_COLOURS
from daydream.reports.plots.sweep import plot_sweep
from daydream.settings import EngineSettings, HarnessSettings, SweepSettings
from daydream.util.parquet import read_rows

pytestmark = pytest.mark.slow


def test_cells_are_played_gathered_and_plotted(built, tmp_path):
    cells = [tmp_path / "greedy.parquet", tmp_path / "dreamy.parquet"]
    settings = SweepSettings(games=8), HarnessSettings(max_plies=10, resample_cap=20), EngineSettings()
    for cell, (temperature, cap) in zip(cells, [("0", "none"), ("1", "0.01")], strict=True):
        play_cell(built("micro") / "model", cell, temperature, cap, *settings, 1)
    gather_cells(cells, tmp_path / "sweep.parquet")
    dreamy, greedy = read_rows(tmp_path / "sweep.parquet")

    assert (dreamy["soft_cap"], greedy["soft_cap"]) == (0.01, None)
    # At temperature 0 a near-miss repeats until the move is forced. Under so low a cap, all is chance.
    assert greedy["near_misses"] == 20 * greedy["forced_moves"] == 20 * (greedy["moves"] - greedy["legal"])
    assert dreamy["legal_move_rate"] < 0.1
    for row in (dreamy, greedy):
        assert row["low"] <= row["legal_move_rate"] == row["legal"] / row["moves"] <= row["high"]
        assert sum(row[reason] for reason in REASONS) == row["near_misses"] >= 20 * row["forced_moves"]

    for name in ("micro-gpt", "micro"):
        play_dream_modes(built(name) / "model", tmp_path / f"{name}.parquet", "0.5", *settings, 1)
    [softened] = read_rows(tmp_path / "micro-gpt.parquet")
    assert (softened["way"], softened["legal_as_believed"]) == ("dreaminess", None)
    forgetful, softened = read_rows(tmp_path / "micro.parquet")
    assert (forgetful["way"], forgetful["soft_cap"], softened["temperature"]) == ("forgetting", None, 0.8)
    assert 0 < forgetful["legal_as_believed"] < forgetful["near_misses"]

    plot_sweep(tmp_path / "sweep.parquet", tmp_path / "micro.parquet", tmp_path / "sweep.png")
    with Image.open(tmp_path / "sweep.png") as picture:
        painted = {colour for count, colour in picture.convert("RGB").getcolors(1 << 20) if count > 2000}
    assert ImageColor.getrgb(REASON_COLOURS["own_target"]) in painted
    assert ImageColor.getrgb(REASON_COLOURS["castling"]) not in painted


def test_every_reason_has_its_own_colour():
    assert tuple(REASON_COLOURS) == REASONS
    assert len(set(REASON_COLOURS.values())) == len(REASONS)
