import re

import pytest
from click.testing import CliRunner
from PIL import Image

from daydream import DaydreamError
from daydream.cli.animate import animate
from daydream.cli.dream import dream
from daydream.game.games import new_game
from daydream.game.rules import Rules

pytestmark = pytest.mark.slow

PLAYED = re.compile(r"^ *\d+\.+ +(\S+)", re.MULTILINE)


def run(command, *words, **options):
    return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False, **options)


@pytest.mark.parametrize("tier", ["regular", "grand", "micro-reference"])
def test_played_moves_are_legal_and_near_misses_are_not(built, tier):
    output = run(dream, built(tier) / "model", "--dreaminess", 0.8, "--plies", 6, "--seed", 1).output
    game = new_game(Rules.read(built(tier) / "rules.json"))
    misses = 0
    for line in output.splitlines():
        if played := PLAYED.match(line):
            game.push(played[1])
        elif missed := re.match(r" +~ (\S+): ", line):
            assert missed[1] not in game.legal
            misses += 1
    assert len(game.moves) == 6
    assert misses > 0


def test_the_printed_seed_repeats_a_dream_and_near_misses_are_dim(built):
    words = [built("regular"), "--dreaminess", 1, "--plies", 2]
    first = run(dream, *words, "--moves", "e2e4", "e7e5", color=True).output
    seed = int(re.search(r"seed (\d+)", first)[1])
    assert PLAYED.findall(first)[:2] == ["e2e4", "e7e5"]
    assert "\x1b[2m        ~ " in first
    assert run(dream, *words, "--moves", "e2e4 e7e5", "--seed", seed, color=True).output == first
    other = run(dream, *words, "--moves", "e2e4 e7e5", "--seed", seed + 1, color=True).output
    assert other.splitlines()[1:] != first.splitlines()[1:]


@pytest.mark.parametrize("tier", ["grand", "micro-reference"])
def test_a_free_dream_is_marked_where_it_leaves_the_rules(built, tier):
    outputs = (run(dream, built(tier), "--free", "--plies", 30, "--seed", seed).output for seed in range(9))
    output = next(output for output in outputs if "never left" not in output)
    *kept, strayed = PLAYED.findall(output)
    assert strayed not in new_game(Rules.read(built(tier) / "rules.json")).extend(kept).legal
    assert f"{strayed}  <- leaves the rules: " in output
    assert f"It kept to the rules for {len(kept)} of " in output


def test_a_free_dream_may_start_outside_the_rules_or_end_inside_them(built):
    output = run(dream, built("regular"), "--free", "--moves", "c1e3", "--plies", 5).output
    assert "c1e3  <- leaves the rules: the bishop on c1 is blocked by the pawn on d2" in output
    assert "for 0 of 6 plies" in output
    output = run(dream, built("regular"), "--free", "--moves", "f2f3 e7e5 g2g4 d8h4").output
    assert output.endswith("0-1 by checkmate. It never left the rules.\n")


def test_forgetting_in_the_terminal_and_in_a_gif(built, tmp_path):
    words = [built("micro"), "--forgetting", 1, "--plies", 30]
    output = "".join(run(dream, *words, "--seed", seed).output for seed in range(3))
    assert "board model, forgetting 1, temperature 0.9, seed 0" in output
    assert re.search(r"; it remembers the \w+ on [a-e][1-5], which left \d+ pl", output)
    free = [
        [run(dream, *words[:given], "--free", "--seed", seed).output.splitlines()[1:] for seed in range(5)]
        for given in (1, 3)
    ]
    assert free[0] != free[1]
    run(animate, *words[:3], "--plies", 12, "--width", 200, "--seed", 0, "-o", tmp_path / "dream.gif")
    with Image.open(tmp_path / "dream.gif") as gif:
        assert gif.n_frames > 2 * 12 + 1
    with pytest.raises(DaydreamError, match="Only a board model"):
        run(dream, built("micro-reference"), "--forgetting", 0.5)


def test_bad_input(built):
    model = built("regular")
    for command, words, message in [
        (dream, ["--dreaminess", 0.5, "--temperature", 1], "Give it or them"),
        (dream, ["e2e4"], "Put --moves before"),
        (animate, ["-o", "dream.mp4"], "ends in .gif"),
    ]:
        result = run(command, model, *words)
        assert (result.exit_code, message in result.output) == (2, True)
    for command, words, message in [
        (dream, ["--moves", "e2e5"], '"e2e5" is not legal at ply 0'),
        (dream, ["--temperature", "nan"], "Give 0 or more"),
        (animate, ["--moves", "f2f3 e7e5 g2g4 d8h4"], "nothing to animate"),
    ]:
        with pytest.raises(DaydreamError, match=message):
            run(command, model, *words)


@pytest.mark.parametrize("tier", ["grand", "micro-reference"])
def test_an_animation_loops_and_repeats_from_its_seed(built, tmp_path, tier):
    for name in ("one.gif", "two.gif"):
        run(
            animate,
            built(tier),
            "-o",
            tmp_path / name,
            "--dreaminess",
            1,
            "--plies",
            2,
            "--width",
            200,
            "--seed",
            1,
        )
    assert (tmp_path / "one.gif").read_bytes() == (tmp_path / "two.gif").read_bytes()
    with Image.open(tmp_path / "one.gif") as gif:
        assert (gif.width, gif.info["loop"]) == (200, 0)
        assert gif.n_frames > 2 * 2 + 1  # more than the moves alone take
