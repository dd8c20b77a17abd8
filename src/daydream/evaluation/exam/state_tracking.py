"""Toshniwal's state tracking: given a game and an origin, is the likeliest target a legal one?"""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from daydream.evaluation.exam.context import NEEDS_PROBABILITIES, ExamContext, Figure, Part, figure
from daydream.game import san
from daydream.game.games import Game, IllegalMove, new_game
from daydream.game.rules import Rules
from daydream.model.sampling import PLAIN
from daydream.util.errors import DaydreamError
from daydream.util.files import sha256

PLIES = 150
ITEMS_A_GAME = 5
_FORM = 'A task file is JSON, with "examples": [{"input": "e2e4 g7g6 f1", "target": ["e2", …]}].'


class Item(NamedTuple):
    origin: str
    targets: Collection[str]


class Task(NamedTuple):
    path: Path
    examples: list[tuple[Game, Item]]


def state_tracking(sitting: ExamContext, task: Task | None) -> Part:
    if not sitting.dreamer.has_probabilities:
        return {"generated": NEEDS_PROBABILITIES, "task": task and NEEDS_PROBABILITIES}
    return {"generated": _generated(sitting), "task": task and _from_file(sitting, task)}


def _generated(sitting: ExamContext) -> Figure | None:
    transcripts, items = [], []
    for number in range(sitting.games):
        random = sitting.random("state tracking", number)
        games = [game.copy() for game in sitting.random_game(random, PLIES)]
        own: dict[int, Item] = {}
        for ply in random.permutation(len(games)).tolist():
            if len(own) < ITEMS_A_GAME and games[ply] not in sitting.seen and (options := _items(games[ply])):
                own[ply] = options[random.integers(len(options))]
        transcripts.append(games[-1].moves)
        items.append(own)
    return _ask(sitting, transcripts, items)


def _items(game: Game) -> list[Item]:
    """Pawns are left out, and so is a king that may castle."""
    grid, pawn = game.rules.grid, game.rules.letter("pawn") or "p"
    moves = [move for text in game.legal if (move := grid.parse(text))]
    origins = {move.origin for move in moves if game.board[move.origin].lower() != pawn}
    origins -= {move.origin for move in moves if san.castling_side(game, move)}
    return [
        Item(grid.name(origin), {grid.name(move.target) for move in moves if move.origin == origin})
        for origin in sorted(origins)
    ]


def _from_file(sitting: ExamContext, task: Task) -> Part:
    unseen = [(game, item) for game, item in task.examples if game not in sitting.seen]
    found = _ask(
        sitting, [game.moves for game, _ in unseen], [{len(game.moves): item} for game, item in unseen]
    )
    about = {
        "file": task.path.name,
        "sha256": sha256(task.path),
        "left_out": len(task.examples) - len(unseen),
    }
    return about | (found or {"unavailable": "training had every one of its positions"})


def _ask(
    sitting: ExamContext, games: Sequence[Sequence[str]], items: Sequence[dict[int, Item]]
) -> Figure | None:
    grid = sitting.dreamer.rules.grid
    squares = [grid.name(square) for square in range(grid.squares)]
    outcomes = []
    for stop in sitting.visit("state tracking", games, items):
        asked = [items[number][stop.ply] for number in stop.games]
        scored = stop.cursor.score(
            stop.rows, [[item.origin + name for name in squares] for item in asked], PLAIN
        )
        for number, item, scores in zip(stop.games, asked, scored, strict=True):
            # A tie with a wrong square is no answer.
            named = {squares[index] for index, score in enumerate(scores) if score == scores.max()}
            outcomes.append((number, named <= set(item.targets)))
    return figure(outcomes)


def read_task(path: Path, rules: Rules) -> Task:
    try:
        examples = json.loads(path.read_bytes())["examples"]
        listed = [(example["input"].split(), example["target"]) for example in examples]
    except (ValueError, KeyError, TypeError, AttributeError):
        listed = []
    if not listed:
        raise DaydreamError(f"{path} holds no examples that can be read. {_FORM}")
    found = []
    for number, (words, target) in enumerate(listed, 1):
        targets = target if isinstance(target, list) else [target]
        if not words or not targets or any(rules.grid.named(name) is None for name in [words[-1], *targets]):
            raise DaydreamError(
                f"{path}, example {number}: its input must end with a square of the {rules.name} board, "
                f"and its targets be such squares. {_FORM}"
            )
        try:
            found.append((new_game(rules).extend(words[:-1]), Item(words[-1], targets)))
        except IllegalMove as error:
            raise DaydreamError(
                f"{path}, example {number}: {error} Give a task for the model's own rules."
            ) from None
    return Task(path, found)
