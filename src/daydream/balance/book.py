"""The engine's opening book: a deep search of the positions that games pass through most.

The first move's edge is small, and a shallow search gives it away. One deep search serves every game.
"""

import heapq
from pathlib import Path

from daydream.balance.shards import OPENING_PLIES
from daydream.game.engine.uci import Engine, from_centipawns
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.files import read_json, write_json
from daydream.util.progress import Progress

LONGEST_SHORTLIST = 4
Book = dict[str, list[str]]  # from a line of moves, joined by spaces, to the shortlist of the next


def write_book(
    rules: Rules,
    out: Path,
    book_positions: int,
    book_nodes: int,
    opening_margin: int,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    book: Book = {}
    # A line's first item is the odds against a game's following it, so the likeliest is searched first.
    waiting: list[tuple[int, list[str]]] = [(1, [])]
    with (
        Engine(rules.definition, engine, as_variant=True) as searcher,
        Progress(f"{rules.name}'s book", book_positions, "positions") as bar,
    ):
        while waiting and len(book) < book_positions:
            odds, line = heapq.heappop(waiting)
            game = new_game(rules, searcher).extend(line)
            if game.outcome() or len(line) == OPENING_PLIES:
                continue
            searcher.new_game()
            found, _ = searcher.search_nodes(*game.recent(), book_nodes, LONGEST_SHORTLIST)
            floor = found[0].score - from_centipawns(opening_margin)
            shortlist = list(dict.fromkeys(move for move, score in found if score >= floor))
            book[" ".join(line)] = shortlist
            for move in shortlist:
                heapq.heappush(waiting, (odds * len(shortlist), [*line, move]))
            bar.update()
    write_json(out, {"shortlists": book})


def read_book(path: Path) -> Book:
    return read_json(path)["shortlists"]
