"""A dreamer's game against itself, as lines of text.

Marks carry the meaning too, for output without colour.
"""

import textwrap
from collections.abc import Iterator, Sequence

from click import style

from daydream.game.games import Game
from daydream.game.notation import FILE_LETTERS
from daydream.model.board.beliefs import as_believed
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.serializer import GameSerializer, near_miss_in_words
from daydream.reports.solo_games import play_alone
from daydream.util.seeds import stream

_INDENT = " " * 8
_WRAP_WIDTH = 70


def legal_game(dreamer: Dreamer, moves: Sequence[str], options: SamplingOptions, plies: int) -> Iterator[str]:
    """Yield the lines of a legal game that begins with `moves`.

    Each move follows the near-misses of its turn.
    """
    serializer = GameSerializer(dreamer.rules, moves)
    yield _heading(dreamer, options)
    yield from (_numbered(ply, move) for ply, move in enumerate(moves))
    turns = 0
    legal_at_once = 0
    for ply, played in enumerate(play_alone(dreamer, serializer, options, plies), len(moves)):
        yield from (style(f"{_INDENT}~ {near_miss_in_words(miss)}", dim=True) for miss in played["misses"])
        line = _numbered(ply, style(played["move"], bold=True))
        if played["forced"]:
            line += style(f"  forced, after {played['attempts']} near-misses", fg="red")
        yield line
        turns += 1
        if not played["misses"]:
            legal_at_once += 1
    yield from _diagram(serializer.game)
    yield f"{_ending(serializer.game)} {legal_at_once} of {turns} first attempts were legal."


def free_game(dreamer: Dreamer, moves: Sequence[str], options: SamplingOptions, plies: int) -> Iterator[str]:
    """Yield the lines of a game in which every first attempt stands, and mark the first illegal one."""
    serializer = GameSerializer(dreamer.rules)
    game = serializer.game
    transcript, beliefs = _free_transcript(dreamer, moves, options, plies)
    yield _heading(dreamer, options)
    for ply, move in enumerate(transcript):
        if move not in game.legal:
            sentence = serializer.explain(move, beliefs[ply]).sentence
            yield _numbered(ply, style(f"{move}  <- leaves the rules: {sentence}", fg="magenta"))
            rest = textwrap.wrap(" ".join(transcript[ply + 1 :]), _WRAP_WIDTH)
            yield from (style(f"{_INDENT}~ {line}", dim=True) for line in rest)
            yield f"It kept to the rules for {ply} of {len(transcript)} plies."
            return
        serializer.push(move)
        yield _numbered(ply, style(move, bold=True))
        if game.outcome() and ply >= len(moves) - 1:
            break
    yield f"{_ending(game)} It never left the rules."


def _free_transcript(
    dreamer: Dreamer, moves: Sequence[str], options: SamplingOptions, plies: int
) -> tuple[list[str], list[str | None]]:
    """Return the moves, and the believed board on which each was made."""
    random = stream(options.seed, "free")
    sampling = options.sampling(dreamer)
    decode_state = dreamer.decode_state(moves, sampling=sampling)
    transcript = list(moves)
    beliefs: list[str | None] = [None] * len(moves)
    for _ in range(plies):
        believed = as_believed(decode_state, [0], sampling, [random])
        uniforms = random.random((1, 1, UNIFORMS_PER_ATTEMPT))
        [[sample]] = believed.decode_state.sample([0], uniforms, sampling)
        beliefs.append(believed.boards[0])
        if not sample.move:  # A GPT has ended its line.
            break
        transcript.append(sample.move)
        decode_state.advance([0], [sample.move])
    return transcript, beliefs


def _heading(dreamer: Dreamer, options: SamplingOptions) -> str:
    return f"{dreamer.rules.name}, {dreamer.description.kind}, {options}, seed {options.seed}"


def _numbered(ply: int, text: str) -> str:
    return f"{ply // 2 + 1:>4}{'...' if ply % 2 else '.':<4}{text}"


def _ending(game: Game) -> str:
    if outcome := game.outcome():
        return f"{outcome.result} by {outcome.ending.replace('_', ' ')}."
    return f"Stopped after {len(game.moves)} plies."


def _diagram(game: Game) -> list[str]:
    files = game.rules.grid.files
    ranks = game.rules.grid.ranks
    rows = [f"{rank + 1:>6}  " + " ".join(game.board[rank * files :][:files]) for rank in range(ranks)]
    return ["", *reversed(rows), _INDENT + " ".join(FILE_LETTERS[:files]), ""]
