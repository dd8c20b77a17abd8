"""Measures how fast the move generator finds legal moves on one core, beside the engine.

Both run perft from the same middlegame positions. They count the last ply in bulk, as the size of each
legal set.
"""

from benchmarks._shared import CONFIG, Measurement, per_second, random_games, rules_of
from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.movegen.generator import perft
from daydream.game.movegen.tables import build_position, build_tables


def _compare(name: str, depth: int) -> Measurement:
    rules = rules_of(CONFIG.tier(name).rules)
    tables = build_tables(rules)
    fens = [new_game(rules).extend(moves).fen for moves in random_games(rules, 3, 20)]
    positions = [build_position(rules, tables, fen)[0] for fen in fens]

    def ours() -> int:
        return sum(perft(tables, position, depth) for position in positions)

    with Engine(rules.definition) as engine:

        def theirs() -> int:
            return sum(engine.perft(fen, depth) for fen in fens)

        if ours() != theirs():
            raise RuntimeError("The generator and the engine found different moves.")
        baseline = f"the engine's `go perft {depth}`"
        return Measurement(
            f"Legal sets, {name.title()}", "moves/s", per_second(ours), per_second(theirs), baseline
        )


def run() -> list[Measurement]:
    return [_compare("regular", 4), _compare("grand", 3)]
