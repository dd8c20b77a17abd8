"""A dream as lines of text. Marks carry the meaning too, for output that has no colour."""

import textwrap
from collections.abc import Iterator, Sequence

from click import style

from daydream.game.games import Game
from daydream.game.notation import FILE_LETTERS
from daydream.model.board.beliefs import as_believed
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import UNIFORMS
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.scenes import GameSerializer, miss_in_words
from daydream.reports.solo_games import play_alone
from daydream.util.seeds import stream

_INDENT = " " * 8


def refereed(dreamer: Dreamer, moves: Sequence[str], knobs: SamplingOptions, plies: int) -> Iterator[str]:
    """A legal game, each move after the near-misses of its turn."""
    narrator = GameSerializer(dreamer.rules, moves)
    yield _heading(dreamer, knobs)
    yield from (_numbered(ply, move) for ply, move in enumerate(moves))
    lucid = []
    for ply, played in enumerate(play_alone(dreamer, narrator, knobs, plies), len(moves)):
        yield from (style(f"{_INDENT}~ {miss_in_words(miss)}", dim=True) for miss in played["misses"])
        forced = (
            style(f"  forced, after {played['attempts']} near-misses", fg="red") if played["forced"] else ""
        )
        yield _numbered(ply, style(played["move"], bold=True)) + forced
        lucid.append(not played["misses"])
    yield from _diagram(narrator.game)
    yield f"{_ending(narrator.game)} {sum(lucid)} of {len(lucid)} first attempts were legal."


def free(dreamer: Dreamer, moves: Sequence[str], knobs: SamplingOptions, plies: int) -> Iterator[str]:
    """Every first attempt joins the transcript. The rules only watch, until it leaves them."""
    narrator = GameSerializer(dreamer.rules)
    game = narrator.game
    transcript, beliefs = _transcript(dreamer, moves, knobs, plies)
    yield _heading(dreamer, knobs)
    for ply, move in enumerate(transcript):
        if move not in game.legal:
            sentence = narrator.explain(move, beliefs[ply]).sentence
            yield _numbered(ply, style(f"{move}  <- leaves the rules: {sentence}", fg="magenta"))
            rest = textwrap.wrap(" ".join(transcript[ply + 1 :]), 70)
            yield from (style(f"{_INDENT}~ {line}", dim=True) for line in rest)
            yield f"It kept to the rules for {ply} of {len(transcript)} plies."
            return
        narrator.push(move)
        yield _numbered(ply, style(move, bold=True))
        if game.outcome() and ply >= len(moves) - 1:
            break
    yield f"{_ending(game)} It never left the rules."


def _transcript(
    dreamer: Dreamer, moves: Sequence[str], knobs: SamplingOptions, plies: int
) -> tuple[list[str], list[str | None]]:
    """The moves, and the belief on which each was made."""
    random = stream(knobs.seed, "free")
    sampling = knobs.sampling(dreamer)
    cursor = dreamer.decode_state(moves, sampling=sampling)
    transcript = list(moves)
    beliefs: list[str | None] = [None] * len(moves)
    for _ in range(plies):
        believed = as_believed(cursor, [0], sampling, [random])
        move = believed.cursor.sample([0], random.random((1, 1, UNIFORMS)), sampling)[0][0].move
        beliefs.append(believed.boards[0])
        if not move:  # a GPT has ended its line
            break
        transcript.append(move)
        cursor.advance([0], [move])
    return transcript, beliefs


def _heading(dreamer: Dreamer, knobs: SamplingOptions) -> str:
    return f"{dreamer.rules.name}, {dreamer.description['kind']}, {knobs}, seed {knobs.seed}"


def _numbered(ply: int, text: str) -> str:
    return f"{ply // 2 + 1:>4}{'...' if ply % 2 else '.':<4}{text}"


def _ending(game: Game) -> str:
    if outcome := game.outcome():
        return f"{outcome.result} by {outcome.ending.replace('_', ' ')}."
    return f"Stopped after {len(game.moves)} plies."


def _diagram(game: Game) -> list[str]:
    files, ranks = game.rules.grid.files, game.rules.grid.ranks
    rows = [f"{rank + 1:>6}  " + " ".join(game.board[rank * files :][:files]) for rank in range(ranks)]
    return ["", *reversed(rows), _INDENT + " ".join(FILE_LETTERS[:files]), ""]
