"""Asking the engine for the value of every legal move at every depth."""

from collections import Counter
from collections.abc import Sequence
from importlib import metadata

from daydream.game.engine.uci import Engine, EngineFault
from daydream.game.games import new_game
from daydream.game.rules import Backend, Rules
from daydream.rating.analysis.exclusions import DECIDED, PLIES
from daydream.rating.analysis.schema import Method, Row, turn_row
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError

MATE = 9999  # centipawns, less one for each move until it
_GLANCE_DEPTH, _GLANCE_MARGIN = 3, 50


class Analyst(Engine):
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
        self.method = Method(name, depth)

    def values(self, fen: str, moves: Sequence[str], depth: int, lines: int) -> dict[str, list[int]]:
        """The best `lines` moves, best first, each with its centipawns for the mover at depths from 1."""
        # With the last search still in the hash table, the low depths would see further than they should.
        infos = self.search_infos(fen, moves, f"depth {depth}", lines, clear_hash=True)
        found = {}
        order = {}
        # A depth's last line on a move is exact, even where the engine calls it a bound.
        for info in infos:
            value = info.value
            if info.is_mate:
                value = (MATE if value > 0 else -MATE) - value
            found[info.move, info.depth] = max(-MATE, min(value, MATE))
            order[info.rank] = info.move
        if len(set(order.values())) != lines or any((move, depth) not in found for move in order.values()):
            position = f"position fen {fen} moves {' '.join(moves)}"
            raise EngineFault(
                f'The engine did not value {lines} moves after "{position}". Check engine.path.'
            )
        depths = range(1, depth + 1)
        return {
            move: [found.get((move, level), found[move, depth]) for level in depths]
            for _, move in sorted(order.items())
        }

    def analyse(self, number: int, moves: Sequence[str]) -> list[Row]:
        """A row for each turn of the game from move 9 to move 60. No game's analysis depends on another's."""
        game, seen, rows, depth = new_game(self.rules, self), Counter[str](), [], self.method.depth
        self.new_game()
        for ply, move in enumerate(moves[: PLIES.stop]):
            identity = game.fen.rsplit(" ", 2)[0]
            if ply in PLIES:
                place = {
                    "game": number,
                    "ply": ply,
                    "fen": game.fen,
                    "played": move,
                    "repeats": seen[identity],
                }
                # One shallow line costs next to nothing, and spares a full search where it would be left out.
                [glance] = self.values(*game.recent(), min(depth, _GLANCE_DEPTH), 1).values()
                if abs(glance[-1]) > DECIDED + _GLANCE_MARGIN:
                    rows.append(
                        place | {"value": glance[-1], "options": 0, "rank": 0, "moves": [], "values": []}
                    )
                else:
                    rows.append(turn_row(place, self.values(*game.recent(), depth, len(game.legal))))
            seen[identity] += 1
            game.push(move)
        return rows
