"""Chooses the panel's positions. They depend on the rule set alone, and not on the model or on any seed.

A model may answer with any move, so a rule matters in a position only as far as it decides that position's
moves. For each rule, the panel therefore takes the positions in which the rule decides the largest share.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import NamedTuple, TypeVar

import numpy as np

from daydream.evaluation.exam.random_games import long_game
from daydream.evaluation.exam.rule_by_rule import make_question, play_tagged_game
from daydream.game.games import Game, GeneratorGame, new_game
from daydream.game.movegen.situations import FORBIDS, RULES
from daydream.game.rules import Backend, Rules
from daydream.util.seeds import stream

Item = TypeVar("Item")

PANEL_SIZE = 100
LONG_HISTORIES = "long_histories"
SHORT_HISTORIES = "short_histories"  # These make up the number where the rules give too few positions.

_LONG_HISTORY_PLIES = range(110, 190, 5)
_SHORT_HISTORY_PLIES = range(10, 60)
# A rule's position comes earlier than any long history, so that the two kinds of failure are told apart.
_RULE_PLIES = range(8, 100)
_SEARCHED_GAMES = 6000
_CANDIDATES_PER_TAG = 400


class PanelPosition(NamedTuple):
    """One position of the panel."""

    topic: str  # One of the exam's rules, or LONG_HISTORIES or SHORT_HISTORIES.
    moves: tuple[str, ...]


class _Candidate(NamedTuple):
    """A position that may serve for one rule."""

    decided_share: float  # The share of the position's moves that the rule allows or forbids.
    game_number: int
    moves: tuple[str, ...]


@lru_cache(maxsize=4)
def panel_positions(rules: Rules) -> list[PanelPosition]:
    """Return the positions, each from another game.

    The topics take turns, so that a run which stops early has still asked about each.
    """
    games_by_topic = _games_by_rule(rules, PANEL_SIZE - len(_LONG_HISTORY_PLIES))
    games_by_topic[LONG_HISTORIES] = [_history(rules, "long", plies, plies) for plies in _LONG_HISTORY_PLIES]
    missing = PANEL_SIZE - sum(map(len, games_by_topic.values()))
    games_by_topic[SHORT_HISTORIES] = [
        _history(rules, "short", number, _SHORT_HISTORY_PLIES[7 * number % len(_SHORT_HISTORY_PLIES)])
        for number in range(missing)
    ]
    by_topic = [[PanelPosition(topic, moves) for moves in games] for topic, games in games_by_topic.items()]
    return list(_taking_turns(by_topic))


def _games_by_rule(rules: Rules, wanted: int) -> dict[str, list[tuple[str, ...]]]:
    """Share `wanted` positions among the rules that this rule set has. Return the games that lead to them."""
    if rules.backend is Backend.ENGINE:  # Only the move generator can tell which rule decides a move.
        return {}
    candidates = _find_candidates(rules)
    used_games = set()

    def unused(ranked: Iterator[_Candidate]) -> Iterator[tuple[str, ...]]:
        for candidate in ranked:
            if candidate.game_number not in used_games and _goes_on_throughout(rules, candidate.moves):
                used_games.add(candidate.game_number)
                yield candidate.moves

    games = {}
    for rule, by_verdict in sorted(candidates.items()):
        # Positions in which the rule forbids a move take turns with those in which it allows one.
        ranked = [sorted(each, key=lambda one: -one.decided_share) for _, each in sorted(by_verdict.items())]
        games[RULES[rule]] = list(islice(unused(_taking_turns(ranked)), wanted // len(candidates)))
    return games


def _find_candidates(rules: Rules) -> dict[int, dict[int, list[_Candidate]]]:
    """Search random games, and return the candidates by rule and then by verdict."""
    start = GeneratorGame(rules)
    by_tag: dict[int, list[_Candidate]] = defaultdict(list)
    for number in range(_SEARCHED_GAMES):
        random = stream(0, "panel rules", number)
        moves, positions, tag_sets = play_tagged_game(start.tables, start.position, _RULE_PLIES.stop, random)
        tag_sets[: _RULE_PLIES.start] = 0
        tags_in_game = int(np.bitwise_or.reduce(tag_sets, initial=0))
        for tag in range(2 * len(RULES)):
            if not tags_in_game >> tag & 1 or len(by_tag[tag]) == _CANDIDATES_PER_TAG:
                continue
            ply = int(random.choice(np.flatnonzero(tag_sets >> tag & 1)))
            question = make_question(start, positions[ply : ply + 1], tag)
            moves_in_view = len(question.legal) + (len(question.moves) if question.verdict == FORBIDS else 0)
            history = tuple(start.names[move] for move in moves[:ply].tolist())
            by_tag[tag].append(_Candidate(len(question.moves) / moves_in_view, number, history))
    by_rule: dict[int, dict[int, list[_Candidate]]] = defaultdict(dict)
    for tag, candidates in by_tag.items():
        rule, verdict = divmod(tag, 2)
        by_rule[rule][verdict] = candidates
    return by_rule


def _goes_on_throughout(rules: Rules, moves: Sequence[str]) -> bool:
    """Tell whether a game has reached no ending, not even a draw that could have been claimed."""
    game = new_game(rules)
    return not any(game.extend([move]).outcome() for move in moves)


def _history(rules: Rules, purpose: str, number: int, plies: int) -> tuple[str, ...]:
    """Return a random game of so many plies, or as much of it as comes before its end."""
    last: Game = new_game(rules)
    for game in long_game(rules, stream(0, f"panel {purpose}", number), plies + 1):
        if game.outcome():
            break
        last = game
    return tuple(last.moves)


def _taking_turns(lists: Sequence[Sequence[Item]]) -> Iterator[Item]:
    """Yield the first item of each list, then the second of each, and so on."""
    return (item for item in chain.from_iterable(zip_longest(*lists)) if item is not None)
