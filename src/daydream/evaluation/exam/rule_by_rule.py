"""Where one rule bites: does the dreamer avoid what the rule forbids, and find what it allows?"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from daydream.evaluation.exam.context import ALLOWED, NEEDS_PROBABILITIES, ExamContext, Part, figure
from daydream.game.games import GeneratorGame
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import boxed, kernel, wide
from daydream.game.movegen.situations import ALLOWS, FORBIDS, RULES, TAG, mark, tags
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.game.rules import Backend
from daydream.model.protocol import greedy
from daydream.model.sampling import PLAIN

PLIES = 150
GIVE_UP = 1500  # games in a row that add no item. A rule set may have no castling


class Item(NamedTuple):
    rule: str
    verdict: int  # FORBIDS or ALLOWS
    moves: list[str]
    legal: list[str]


def rule_by_rule(sitting: ExamContext) -> Part:
    if sitting.dreamer.rules.backend is Backend.ENGINE:
        return {"unavailable": "only the engine plays this rule set, and it names no rules"}
    games, items = find_items(sitting, max(1, sitting.games // 2))
    weighs = sitting.dreamer.has_probabilities
    outcomes: dict[tuple[str, str], list[tuple[int, bool]]] = defaultdict(list)
    for stop in sitting.visit("rule by rule", games, items):
        here = [items[number][stop.ply] for number in stop.games]
        for number, item, draw in zip(stop.games, here, greedy(stop.cursor, stop.rows), strict=True):
            if not draw.failure:
                outcomes[item.rule, "legal"].append((number, draw.move in item.legal))
        if weighs:
            scored = stop.cursor.score(stop.rows, [item.moves for item in here], PLAIN)
            for number, item, scores in zip(stop.games, here, scored, strict=True):
                right = (scores.sum() >= ALLOWED) == (item.verdict == ALLOWS)
                outcomes[item.rule, "finds" if item.verdict == ALLOWS else "avoids"].append((number, right))
    return {
        rule: {"legal": figure(outcomes[rule, "legal"])}
        | {
            name: figure(outcomes[rule, name]) if weighs else NEEDS_PROBABILITIES
            for name in ("avoids", "finds")
        }
        for rule in RULES
        if outcomes[rule, "legal"]
    }


def find_items(sitting: ExamContext, wanted: int) -> tuple[list[list[str]], list[dict[int, Item]]]:
    """Random games, and their items by ply: `wanted` for each rule and verdict, each of another game."""
    start = GeneratorGame(sitting.dreamer.rules)
    found: Counter[int] = Counter()
    games, items = [], []
    number = last_use = 0
    while number - last_use < GIVE_UP:
        number += 1
        random = sitting.random("rules", number)
        played, positions, kinds = _play(start.tables, start.position, PLIES, random)
        own: dict[int, Item] = {}
        present = int(np.bitwise_or.reduce(kinds, initial=0))
        # The rarest go first, since a position serves only one.
        for tag in sorted(range(2 * len(RULES)), key=lambda tag: found[tag]):
            if found[tag] == wanted or not present >> tag & 1:
                continue
            for ply in random.permutation(np.flatnonzero(kinds >> tag & 1)).tolist():
                if ply not in own and not sitting.seen.has(positions[ply : ply + 1]):
                    own[ply] = _item(start, positions[ply : ply + 1], tag)
                    found[tag] += 1
                    break
        if own:
            last_use = number
            games.append([start.names[code] for code in played.tolist()])
            items.append(own)
    return games, items


def _item(start: GeneratorGame, position: np.ndarray, tag: int) -> Item:
    game = GeneratorGame(start.rules, position=position)
    legal, spare, marks = np.empty((3, MAX_MOVES), np.int32)
    tables, here = game.tables, boxed(game.position)[0]
    marks = marks[: mark(tables, start.position, here, legal, generate(tables, here, legal), spare, marks)]
    moves = [game.names[code % (1 << TAG)] for code in marks.tolist() if code >> TAG == tag]
    return Item(RULES[tag // 2], ALLOWS if tag % 2 else FORBIDS, moves, game.legal)


@kernel
def _play(
    t: Record, start: Record, most: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A uniformly random game: its moves, and before each the position and its tags."""
    played = np.empty(most, np.int32)
    positions = np.empty(most + 1, POSITION)
    kinds = np.empty(most, np.int64)
    legal = np.empty(MAX_MOVES, np.int32)
    spare = np.empty(MAX_MOVES, np.int32)
    marks = np.empty(MAX_MOVES, np.int32)
    positions[0] = start
    for ply in range(most):
        count = generate(t, positions[ply], legal)
        if count == 0:
            return played[:ply], positions[:ply], kinds[:ply]
        kinds[ply] = tags(marks, mark(t, start, positions[ply], legal, count, spare, marks))
        played[ply] = legal[int(random.random() * count)]
        positions[ply + 1] = positions[ply]
        play(t, positions[ply + 1], wide(played[ply]))
    return played, positions[:most], kinds
