"""A GPT's edits and checkpoints, and what the report makes of them."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import daydream
from daydream import DaydreamError
from daydream.probes.checkpoint_curve import measure_checkpoints
from daydream.probes.edit_cases import SAMPLING, choose_cases, judge_moves
from daydream.probes.edits import measure_edits
from daydream.probes.emergence import seed_groups
from daydream.reports.pages.report import write_report
from daydream.reports.plots.emergence import write_plot
from daydream.results.exam_figures import percent
from daydream.results.statistics import shares
from daydream.settings import EditsSettings, ProbeSettings
from daydream.util.files import read_json

pytestmark = pytest.mark.slow

PROBE = ProbeSettings(positions=200)


@pytest.fixture(scope="module")
def studied(built, probed, tmp_path_factory):
    tier = shutil.copytree(built("micro-gpt"), tmp_path_factory.mktemp("results") / "gpt")
    shutil.copy(probed("micro-gpt") / "probe.json", tier)
    inputs = tier / "model", tier / "corpus.parquet"
    measure_edits(*inputs, tier / "edits.json", EditsSettings(positions=20, scales=[1e-6, 500]), PROBE)
    measure_checkpoints(*inputs, tier / "checkpoints.json", PROBE)
    return tier


def test_an_interval_resamples_whole_games():
    games = np.repeat(np.arange(100), 50)
    found = shares(games, {"alike": (games % 2, np.ones(5000)), "absent": (np.zeros(5000), np.zeros(5000))})
    half_width = 1.96 * (0.25 / 100) ** 0.5
    assert {name: share.to_dict() for name, share in found.items()} == {
        "alike": {
            "rate": 0.5,
            "count": 5000,
            "interval": pytest.approx([0.5 - half_width, 0.5 + half_width], abs=0.011),
        }
    }


def test_a_rare_piece_that_is_always_read_right_has_no_interval_down_to_zero():
    """Two right out of two have Clopper and Pearson's lower bound, though many resamples hold neither."""
    held = np.arange(100) < 2
    assert shares(np.arange(100), {"rare": (held, held)})["rare"].interval == (pytest.approx(0.025**0.5), 1)


@torch.no_grad()
def test_shunning_the_square_is_not_taken_for_using_the_board(built):
    dreamer = daydream.load(built("micro-gpt"))
    cases = choose_cases(dreamer, built("micro-gpt") / "corpus.parquet", "train", 30, 1)["remove"]
    case = next(case for case in cases if case.is_opened.any())
    state = dreamer.decode_state(case.moves)
    plain = judge_moves(state, case)
    shunning = state._first_token_probs([0], SAMPLING)
    shunning[0, 1 + next(iter(case.change))] = 0
    state._first_token_probs = lambda *_: shunning / shunning.sum()
    shunned = judge_moves(state, case)
    assert shunned.probability > plain.probability
    assert shunned.opened == pytest.approx(plain.opened) != 0


@pytest.mark.parametrize("name", ["micro-gpt", "micro-reference"])
def test_steering_moves_a_layer_at_every_position_and_then_stops(built, name):
    dreamer = daydream.load(built(name))
    moves = ["b2b3", "a4a3"]
    before = dreamer.hidden_states(moves)
    offset = torch.linspace(-1, 1, 32)
    with dreamer.steering({1: offset.numpy()}):
        during = dreamer.hidden_states(moves)
    np.testing.assert_allclose(during[1] - before[1], offset.expand(3, -1), atol=1e-4)
    np.testing.assert_array_equal(dreamer.hidden_states(moves), before)


@torch.no_grad()
def test_a_steered_gpt_draws_its_target_from_the_steered_network_too(built):
    dreamer = daydream.load(built("micro-gpt"))
    network = dreamer.network
    with dreamer.steering({1: np.linspace(-3, 3, 32)}):
        [probability] = dreamer.probabilities(["b2b3"], ["a4a3"])
        of_tokens = network.logits(network.read(["b2b3", "a4a3"]).layers[-1]).softmax(1)
    origin, target = dreamer.tokenizer.encode(["a4a3"])
    assert probability == pytest.approx(float(of_tokens[2, origin] * of_tokens[3, target]), rel=1e-3)


def test_a_gpts_edits_do_nothing_at_a_tiny_scale_and_much_at_a_huge_one(studied):
    found = read_json(studied / "edits.json")
    tiny, huge = (each["gain_over_unedited"]["probability"]["rate"] for each in found["scales"])
    assert abs(tiny) < 1e-4 < 0.02 < abs(huge)
    assert (found["method"], found["layers"]) == ("probe directions", [1])
    [chosen] = [each for each in found["scales"] if each.pop("scale") == found["scale"]]
    assert found["edits"] == {"remove": chosen}


def test_checkpoints_run_from_the_untrained_network_to_the_model(studied):
    steps = read_json(studied / "checkpoints.json")["steps"]
    assert [step["step"] for step in steps] == [0, 15, 30, 60]
    assert steps[0]["legal_rate"]["interval"][1] < steps[-1]["legal_rate"]["interval"][0]
    assert steps[-1]["squares"]["rate"] == read_json(studied / "probe.json")["accuracy"]
    assert steps[0]["squares"]["rate"] == read_json(studied / "probe.json")["untrained_accuracy"]


def test_a_model_without_checkpoints_is_told_how_to_keep_them(built, tmp_path):
    with pytest.raises(DaydreamError, match=r"training\.keep_checkpoints"):
        measure_checkpoints(
            built("micro") / "model", built("micro") / "corpus.parquet", tmp_path / "x", PROBE
        )


def another_seed(studied, folder, seed, trained, gain):
    """A copy, with the figures that a verdict rests on replaced."""
    tier = shutil.copytree(studied, folder / f"seed{seed}")
    files = {
        name: json.loads((tier / name).read_text())
        for name in ("model/model.json", "probe.json", "edits.json")
    }
    model, probe, edits = files.values()
    model["sha256"] = probe["model"] = edits["model"] = f"weights of seed {seed}"
    model["training"]["seed"] = seed
    for network, rate in (("trained", trained), ("untrained", 0.5)):
        probe[network]["changed_squares"] |= {"rate": rate, "interval": [rate - 0.02, rate + 0.02]}
    edits["edits"]["remove"]["gain_over_unedited"]["legal"]["interval"] = [0.1, 0.2]
    edits["edits"]["remove"]["gain_over_unrelated"]["legal"]["interval"] = [gain, 0.2]
    for name, content in files.items():
        (tier / name).write_text(json.dumps(content))
    return tier


@pytest.mark.parametrize(
    ("trained", "gain", "verdicts"),
    [(0.97, 0.1, ("yes", "yes")), (0.6, 0.1, ("in part", "yes")), (0.53, -0.01, ("no", "no"))],
)
def test_a_claim_must_hold_in_every_seed(studied, tmp_path, trained, gain, verdicts):
    tiers = [another_seed(studied, tmp_path, 1, 0.96, 0.1), another_seed(studied, tmp_path, 2, trained, gain)]
    [group] = seed_groups([*tiers, shutil.copytree(tiers[0], tmp_path / "the same weights")])
    assert (len(group.runs), group.emerges, group.gains("legal")) == (2, *verdicts)
    assert group.figures()["changed"] == f"{min(trained, 0.96):.1%} to {max(trained, 0.96):.1%}"
    assert group.figures()["halfway"] == "–"  # the checkpoints are another model's


def test_the_report_and_the_plot_give_the_answer(studied, visit, tmp_path):
    write_report([studied], tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri(), viewport={"width": 360, "height": 740})
    changed = read_json(studied / "probe.json")["changed_squares"]
    cells = page.locator("#emergence td").all_text_contents()
    assert cells[4:6] == [percent(changed[name]) for name in ("accuracy", "untrained_accuracy")]
    edited = read_json(studied / "edits.json")["edits"]["remove"]["edited"]["legal"]["rate"]
    assert page.locator("#edits td").all_text_contents()[4] == percent(edited)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    write_plot([studied], tmp_path / "emergence.png")
    with Image.open(tmp_path / "emergence.png") as plot:
        assert page.evaluate("document.images[0].naturalHeight") == plot.height
