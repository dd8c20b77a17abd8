"""Asks an engine for the value of every legal move of a game's turns, and for the loss of the move played.

A turn is analysed in two steps. The first fills the *table*, which has a value for every legal move. It never
looks at the move that was played, so the model's projections cannot be influenced by it. The second step
*checks* the played move: it finds that move's loss by searches that go deeper while the loss is doubtful.

docs/rating.md compares this method with the others that were measured.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from daydream.game.engine.uci import EngineFault, SearchInfo
from daydream.game.games import Game, new_game
from daydream.game.rules import Rules
from daydream.rating.analysis.engines import AnalysisEngine
from daydream.rating.analysis.exclusions import DECIDED, PLIES
from daydream.rating.analysis.schema import AnalysisMethod, AnalysisRow, turn_row, untabled_row

MATE = 9999  # A mate is worth so many centipawns, less one for each move until it.

_HASH_MEGABYTES = 4  # A game's searches share the hash table, so each starts from what the last ones found.
# A position is first searched on this share of the nodes, and no further if one side is so far ahead.
_SCREENING_SHARE = 1 / 8
_CLEARLY_DECIDED = 2 * DECIDED


class _Recheck(NamedTuple):
    """A deeper search, which a played move gets if its loss so far lies between two bounds, in centipawns."""

    node_multiple: float
    min_loss: int
    max_loss: float


# A loss of four pawns that survives the first recheck is an error beyond doubt.
_RECHECKS = (_Recheck(3, 70, float("inf")), _Recheck(7.5, 100, 400))


class _Best(NamedTuple):
    """The best move that a search of so many nodes found, and its value for the side to move."""

    nodes: int
    move: str
    value: int


class Analyst(ABC):
    """Analyses games by one method. Use it in a `with` block, which closes its engine."""

    def __init__(self, rules: Rules, engine: AnalysisEngine, method: AnalysisMethod) -> None:
        self.rules = rules
        self.engine = engine
        self.method = method

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.engine.__exit__(*error)

    @abstractmethod
    def analyse(self, number: int, moves: Sequence[str]) -> list[AnalysisRow]:
        """Return a row for each turn from move 9 to move 60. No game's analysis depends on another's."""

    def _turns(self, number: int, moves: Sequence[str]) -> Iterator[tuple[Game, AnalysisRow]]:
        """Yield the game as it stands at each of those turns, and the row's columns up to "repeats"."""
        game = new_game(self.rules, self.engine)
        occurrences = Counter[str]()
        for ply, move in enumerate(moves[: PLIES.stop]):
            if ply in PLIES:
                repeats = occurrences[game.identity]
                yield game, {"game": number, "ply": ply, "fen": game.fen, "played": move, "repeats": repeats}
            occurrences[game.identity] += 1
            game.push(move)


class CheckingAnalyst(Analyst):
    """Fills each turn's table and checks its played move, as the module's docstring describes."""

    def __init__(self, rules: Rules, engine: AnalysisEngine, depth: int, nodes: int) -> None:
        super().__init__(rules, engine, AnalysisMethod(engine.name, depth, nodes))
        self._nodes = nodes
        # This has the deepest search of each ply's position. It serves two turns: as the best that the mover
        # could do, and as the value of the move that led there.
        self._best_by_ply: dict[int, _Best] = {}

    def analyse(self, number: int, moves: Sequence[str]) -> list[AnalysisRow]:
        self.engine.set_hash_size(_HASH_MEGABYTES)
        self.engine.new_game()
        self._best_by_ply.clear()
        return [self._analyse_turn(game, turn) for game, turn in self._turns(number, moves)]

    def check_other_moves(self, rows: Sequence[AnalysisRow], ranks: Sequence[int]) -> list[int]:
        """Return the loss of the move of each rank in each analysed turn, as if it had been played there."""
        self.engine.set_hash_size(_HASH_MEGABYTES)
        self.engine.new_game()
        losses = []
        for row, rank in zip(rows, ranks, strict=True):
            self._best_by_ply = {0: _Best(self._nodes, row["moves"][0], row["value"])}
            losses.append(self._check(new_game(self.rules, self.engine, row["fen"]), row["moves"][rank]))
        return losses

    def _analyse_turn(self, game: Game, turn: AnalysisRow) -> AnalysisRow:
        best = self._search(game, [], round(_SCREENING_SHARE * self._nodes))
        if abs(best.value) <= _CLEARLY_DECIDED:
            best = self._search(game, [], self._nodes)
        if abs(best.value) > DECIDED or turn["repeats"]:
            return untabled_row(turn, best.value)
        row = turn_row(turn, self._table(game, best))
        return row | {"checked_loss": self._check(game, turn["played"])}

    def _table(self, game: Game, best: _Best) -> dict[str, list[int]]:
        """Return each legal move's values at depths 1, 2 and so on, and last its final value. Best first."""
        fen, moves = game.recent()
        infos = self.engine.search_infos(fen, moves, "depth 1", len(game.legal))
        table = {info.move: [centipawns(info)] for info in infos}
        if table.keys() != set(game.legal):
            raise EngineFault(
                f'The engine did not value every legal move in "{game.fen}". Check engine.path.'
            )
        for move, values in table.items():
            values += self._deeper_values(fen, moves, move)

        # The best move takes the value of the deeper search. If another looks better than that, all the
        # others are lowered together, which keeps the differences between them.
        others = {move: values for move, values in table.items() if move != best.move}
        excess = max([0, *(values[-1] - best.value for values in others.values())])
        ranked = sorted(others.items(), key=lambda item: -item[1][-1])
        return {
            best.move: [*table[best.move], best.value],
            **{move: [*values, max(values[-1] - excess, -MATE)] for move, values in ranked},
        }

    def _deeper_values(self, fen: str, moves: list[str], move: str) -> list[int]:
        """Return a move's values at each depth from 2 on.

        The engine prunes no move at the root of a search. So a search that starts after the move sees every
        reply, whereas one that starts before it skips most quiet replies, even a queen's retreat.
        The hash table may still pass on a pruned result, but the values are worse on the whole without it.
        """
        depth = self.method.depth
        if depth == 1:
            return []
        infos = self.engine.search_infos(fen, [*moves, move], f"depth {depth - 1}", 1)
        if not infos:
            return [self._value_of_last_move(fen, moves, move)] * (depth - 1)
        by_depth = {info.depth: -centipawns(info) for info in infos}
        return [by_depth.get(level, -centipawns(infos[-1])) for level in range(1, depth)]

    def _value_of_last_move(self, fen: str, moves: list[str], move: str) -> int:
        """Value a move that ends the game, and so leaves no position to search."""
        return centipawns(self.engine.search_infos(fen, moves, f"depth 2 searchmoves {move}", 1)[-1])

    def _check(self, game: Game, played: str) -> int:
        """Return the centipawns that the played move loses."""

        def loss() -> int:
            best = self._search(game, [], self._nodes)
            if best.move == played:
                return 0
            return max(best.value + self._search(game, [played], self._nodes).value, 0)

        for recheck in _RECHECKS:
            # Either value may be the wrong one. The second is searched only if the doubt remains.
            for further_moves in ([played], []):
                if recheck.min_loss <= loss() <= recheck.max_loss:
                    self._search(game, further_moves, round(recheck.node_multiple * self._nodes))
        return loss()

    def _search(self, game: Game, further_moves: list[str], nodes: int) -> _Best:
        """Search the game's position, or the one a move later, unless it was already searched as deeply."""
        ply = len(game.moves) + len(further_moves)
        known = self._best_by_ply.get(ply)
        if known and known.nodes >= nodes:
            return known
        fen, moves = game.recent()
        infos = self.engine.search_infos(fen, [*moves, *further_moves], f"nodes {nodes}", 1)
        if infos:
            found = _Best(nodes, infos[-1].move, centipawns(infos[-1]))
        elif further_moves:
            found = _Best(nodes, "", -self._value_of_last_move(fen, moves, further_moves[0]))
        else:
            raise EngineFault(f'The engine found no move in "{game.fen}". Check engine.path.')
        self._best_by_ply[ply] = found
        return found


def centipawns(info: SearchInfo) -> int:
    """Return the value of a line for the side to move, with a mate as a number near `MATE`."""
    value = (MATE if info.value > 0 else -MATE) - info.value if info.is_mate else info.value
    return max(-MATE, min(value, MATE))
