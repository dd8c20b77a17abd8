"""The engine's opening book: a deep search of the positions that games pass through most.

White's first-move advantage is small, and a shallow search throws it away in the first few moves. With a
book, one deep search of the opening serves every game.

For each position the book holds a *shortlist*: the moves that score nearly as well as the best. A game picks
one of them at random, so that the games differ and no opening move is a blunder.
"""

import heapq
from pathlib import Path
from typing import NamedTuple

from daydream.balance.shards import OPENING_PLIES
from daydream.game.engine.uci import Engine, from_centipawns
from daydream.game.games import Game, new_game
from daydream.game.rules import Rules
from daydream.results.balance import OpeningBook
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.progress import Progress

MAX_SHORTLIST_MOVES = 4


class _BookCandidate(NamedTuple):
    """A position that waits to be searched. The position that most games reach sorts first."""

    rarity: int  # One game in this many reaches the position.
    moves: list[str]


def write_book(
    rules: Rules,
    out: Path,
    book_positions: int,
    book_nodes: int,
    opening_margin: int,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """Search up to `book_positions` positions for `book_nodes` nodes each, and write book.json to `out`.

    A shortlist holds the moves that score within `opening_margin` centipawns of the best.
    """
    shortlists: dict[str, list[str]] = {}
    candidates = [_BookCandidate(rarity=1, moves=[])]
    with (
        Engine(rules.definition, engine, as_variant=True) as running_engine,
        Progress(f"{rules.name}'s book", book_positions, "positions") as progress,
    ):
        while candidates and len(shortlists) < book_positions:
            rarity, moves = heapq.heappop(candidates)
            game = new_game(rules, running_engine).extend(moves)
            if game.outcome() or len(moves) == OPENING_PLIES:
                continue
            shortlist = _search_shortlist(running_engine, game, book_nodes, opening_margin)
            shortlists[" ".join(moves)] = shortlist
            for move in shortlist:
                heapq.heappush(candidates, _BookCandidate(rarity * len(shortlist), [*moves, move]))
            progress.update()
    OpeningBook(shortlists=shortlists).write(out)


def _search_shortlist(engine: Engine, game: Game, nodes: int, margin: int) -> list[str]:
    """Return the moves that score within `margin` centipawns of the best, best first."""
    engine.new_game()
    lines, _ = engine.search_nodes(*game.recent(), nodes, MAX_SHORTLIST_MOVES)
    min_score = lines[0].score - from_centipawns(margin)
    good_moves = [line.move for line in lines if line.score >= min_score]
    # A search that is cut off partway through a depth can report one move in two of its lines.
    return list(dict.fromkeys(good_moves))
