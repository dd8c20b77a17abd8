"""The analysis that calibrations without `nodes` were fitted to: one search, with every legal move as a line.

No new calibration uses it, because the engine's pruning makes its values noisy. It stays so that stored
calibrations rate as they always did, and so its values must never change.
"""

from collections.abc import Sequence

from daydream.game.engine.uci import EngineFault
from daydream.game.games import Game
from daydream.game.rules import Rules
from daydream.rating.analysis.analyst import Analyst, centipawns
from daydream.rating.analysis.engines import AnalysisEngine
from daydream.rating.analysis.exclusions import DECIDED
from daydream.rating.analysis.schema import AnalysisMethod, AnalysisRow, turn_row, untabled_row
from daydream.settings import EngineSettings

# A position is not searched in full if one line at this depth finds it decided, with this much to spare.
_SCREENING_DEPTH = 3
_SCREENING_MARGIN = 50


class FixedDepthAnalyst(Analyst):
    """Values every legal move at each depth up to a fixed one. It does not check the played move."""

    def __init__(self, rules: Rules, depth: int, settings: EngineSettings) -> None:
        engine = AnalysisEngine(rules, settings, as_variant=True)
        super().__init__(rules, engine, AnalysisMethod(engine.name, depth))

    def analyse(self, number: int, moves: Sequence[str]) -> list[AnalysisRow]:
        self.engine.new_game()
        return [self._analyse_turn(game, turn) for game, turn in self._turns(number, moves)]

    def _analyse_turn(self, game: Game, turn: AnalysisRow) -> AnalysisRow:
        depth = self.method.depth
        [best_line] = self.values(*game.recent(), min(depth, _SCREENING_DEPTH), 1).values()
        if abs(best_line[-1]) > DECIDED + _SCREENING_MARGIN:
            return untabled_row(turn, best_line[-1])
        return turn_row(turn, self.values(*game.recent(), depth, len(game.legal)))

    def values(self, fen: str, moves: Sequence[str], depth: int, lines: int) -> dict[str, list[int]]:
        """Return the best `lines` moves in order, each with its centipawns for the mover at every depth."""
        # With the last search still in the hash table, the low depths would see further than they should.
        infos = self.engine.search_infos(fen, moves, f"depth {depth}", lines, clear_hash=True)
        value_by_move_and_depth = {}
        move_by_rank = {}
        # A depth's last line on a move is exact, even where the engine calls it a bound.
        for info in infos:
            value_by_move_and_depth[info.move, info.depth] = centipawns(info)
            move_by_rank[info.rank] = info.move
        if len(set(move_by_rank.values())) != lines or any(
            (move, depth) not in value_by_move_and_depth for move in move_by_rank.values()
        ):
            position = f"position fen {fen} moves {' '.join(moves)}"
            raise EngineFault(
                f'The engine did not value {lines} moves after "{position}". Check engine.path.'
            )
        depths = range(1, depth + 1)
        return {
            move: [
                value_by_move_and_depth.get((move, level), value_by_move_and_depth[move, depth])
                for level in depths
            ]
            for _, move in sorted(move_by_rank.items())
        }
