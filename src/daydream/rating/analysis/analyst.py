"""Asks the engine for the value of every legal move at every depth."""

from collections import Counter
from collections.abc import Sequence
from importlib import metadata

from daydream.game.engine.uci import Engine, EngineFault
from daydream.game.games import Game, new_game
from daydream.game.rules import Backend, Rules
from daydream.rating.analysis.exclusions import DECIDED, PLIES
from daydream.rating.analysis.schema import AnalysisMethod, AnalysisRow, turn_row
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError

MATE = 9999  # A mate is worth so many centipawns, less one for each move until it.
# A position is not searched in full if one line at this depth finds it decided, with this much to spare.
_SCREENING_DEPTH = 3
_SCREENING_MARGIN = 50


class Analyst(Engine):
    """An engine that analyses games to a fixed depth."""

    def __init__(self, rules: Rules, depth: int, settings: EngineSettings) -> None:
        if rules.backend is Backend.GENERATOR_ONLY:
            raise DaydreamError(
                f'A rating needs the engine\'s analysis, and it lacks the daydream.* rule of "{rules.name}". '
                "Choose a rule set without one."
            )
        # Every calibration, shipped or stored, was fitted to the values that the engine gives a variant.
        super().__init__(rules.definition, settings, as_variant=True)
        self.rules = rules
        # The engine names itself after the day it was compiled, which differs between pyffish's wheels.
        name = self.version if settings.path else f"Fairy-Stockfish (pyffish {metadata.version('pyffish')})"
        self.method = AnalysisMethod(name, depth)

    def values(self, fen: str, moves: Sequence[str], depth: int, lines: int) -> dict[str, list[int]]:
        """Return the best `lines` moves in order, each with its centipawns for the mover at every depth."""
        # With the last search still in the hash table, the low depths would see further than they should.
        infos = self.search_infos(fen, moves, f"depth {depth}", lines, clear_hash=True)
        value_by_move_and_depth = {}
        move_by_rank = {}
        # A depth's last line on a move is exact, even where the engine calls it a bound.
        for info in infos:
            value = info.value
            if info.is_mate:
                value = (MATE if value > 0 else -MATE) - value
            value_by_move_and_depth[info.move, info.depth] = max(-MATE, min(value, MATE))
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

    def analyse(self, number: int, moves: Sequence[str]) -> list[AnalysisRow]:
        """Return a row for each turn from move 9 to move 60. No game's analysis depends on another's."""
        game = new_game(self.rules, self)
        occurrences = Counter[str]()
        rows = []
        self.new_game()
        for ply, move in enumerate(moves[: PLIES.stop]):
            if ply in PLIES:
                turn = {
                    "game": number,
                    "ply": ply,
                    "fen": game.fen,
                    "played": move,
                    "repeats": occurrences[game.identity],
                }
                rows.append(self._analyse_turn(game, turn))
            occurrences[game.identity] += 1
            game.push(move)
        return rows

    def _analyse_turn(self, game: Game, turn: AnalysisRow) -> AnalysisRow:
        depth = self.method.depth
        [best_line] = self.values(*game.recent(), min(depth, _SCREENING_DEPTH), 1).values()
        if abs(best_line[-1]) > DECIDED + _SCREENING_MARGIN:
            return turn | {"value": best_line[-1], "options": 0, "rank": 0, "moves": [], "values": []}
        return turn_row(turn, self.values(*game.recent(), depth, len(game.legal)))
