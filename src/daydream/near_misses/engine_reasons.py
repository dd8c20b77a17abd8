"""Why a move is illegal under rules that only the engine knows.

It is asked what it would allow on other boards, and with one rule or another switched off.
"""

import math
import re

from daydream.game.engine.pool import ENDLESS, Changes, shared_engine, uncounted
from daydream.game.engine.uci import Engine
from daydream.game.games import Game
from daydream.game.notation import Move, read_placement
from daydream.near_misses.phrases import Fault, a, exposed_king, the

_MUST_CAPTURE: Changes = (("mustCapture", "false"),)
_ROYAL: Changes = (("extinctionPseudoRoyal", "false"), ("dupleCheck", "false"))
_NO_CHECKS: Changes = (("checking", "true"),)
_FACING: Changes = (("flyingGeneral", "false"),)
_MAKPONG: Changes = (("makpongRule", "false"),)
# What is left is how pieces move, and that a king may not be left in check.
_BARE: Changes = (*ENDLESS, *_MUST_CAPTURE, *_ROYAL, *_NO_CHECKS, *_FACING, *_MAKPONG)


def find_engine_fault(game: Game, move: Move) -> Fault | None:
    """`move` must start from a piece of the mover's, and end on none."""
    trial = _Trial(game, move)
    # Walls block as pieces do, and give no check.
    if not (suffixes := trial.suffixes("*")):
        return trial.wrong_route()
    return trial.wrong_promotion(suffixes) or trial.exposed_king() or trial.own_rule()


class _Trial:
    def __init__(self, game: Game, move: Move) -> None:
        self.game = game
        self.move = move
        self.rules = game.rules
        self.step = game.rules.grid.uci(move._replace(promotion=""))
        self.mover = the(game, move.origin)
        self.target = game.rules.grid.name(move.target)
        self.side = "w" if game.white_to_move else "b"
        own = str.upper if game.white_to_move else str.lower
        self.king = own(self.rules.letter("king"))
        self.prey = own(min(self.rules.pieces, key=lambda letter: own(letter) == self.king)).swapcase()
        passing = self.target in re.findall(r"[a-l]\d+", game.fen.split()[3]) and self._is_pawns_diagonal()
        self.captures = game.board[move.target] != "." or passing

    def suffixes(self, others: str, placed: dict[int, str] | None = None) -> set[str]:
        """How the move may end, with `others` in place of every other piece, and then these `placed`."""
        board = ["." if symbol == "." else others for symbol in self.game.board]
        board[self.move.origin] = self.game.board[self.move.origin]
        board[self.move.target] = self.prey if self.captures else "."
        for square, symbol in (placed or {}).items():
            board[square] = symbol
        return self._endings(self._engine(_BARE).legal_moves(self._fen(board)))

    def wrong_route(self) -> Fault:
        game, move = self.game, self.move
        between = [square for square in self._between() if game.board[square] != "."]
        hops = re.search("[pg]", self.rules.betza_by_piece.get(game.board[move.origin].lower(), ""))
        if hops and len(between) != 1:
            for screen in self._between()[-1:]:
                if self.suffixes(".", {screen: "*"}):
                    if between:
                        return (
                            "blocked",
                            f"{self.mover} can hop over one piece, and {len(between)} are in its way",
                        )
                    return "wrong_shape", f"{self.mover} has nothing to hop over on its way to {self.target}"
        if self.suffixes("."):
            near = [square for square in self._nearest_first() if game.board[square] != "."]
            blocker = next((square for square in near if not self.suffixes(".", {square: "*"})), None)
            return "blocked", f"{self.mover} is blocked" + (
                "" if blocker is None else f" by {the(game, blocker)}"
            )
        if self.suffixes(".", {move.target: "." if self.captures else self.prey}):
            if self.captures:
                return "blocked", f"{self.mover} is blocked by {the(game, (between or [move.target])[0])}"
            return "wrong_shape", f"{self.mover} has nothing to capture on {self.target}"
        return "wrong_shape", f"{self.mover} has no move to {self.target}"

    def wrong_promotion(self, suffixes: set[str]) -> Fault | None:
        letter = self.move.promotion
        # A limit on promotions shows only on the real board.
        if letter in (allowed := self._endings(self.game.legal) or suffixes):
            return None
        if not letter:
            return "promotion", f"{self.mover} must promote on {self.target}"
        if allowed == {""}:
            return "promotion", f"{self.mover} cannot promote on {self.target}"
        return "promotion", f"{self.mover} cannot become {a(self.rules.pieces[letter].name)}"

    def exposed_king(self) -> Fault | None:
        if not self.king or self.king not in self.game.board or self._allowed(_BARE):
            return None
        board = list(self.game.board)
        if self.captures and board[self.move.target] == ".":
            board[self.move.target + self.rules.grid.files * (-1 if self.side == "w" else 1)] = "."
        board[self.move.origin], board[self.move.target] = ".", board[self.move.origin]
        checkers = self._engine(_BARE).position_info(self._fen(board)).checkers
        king = self.game.board.index(self.king)
        return (
            exposed_king(self.game, self.move, king, self.rules.grid.named(checkers[0])) if checkers else None
        )

    def own_rule(self) -> Fault | None:
        """The first rule of the variant's own without which the move is legal."""
        game, move = self.game, self.move
        if not game.legal:
            return None
        if not self.captures and self._allowed((*ENDLESS, *_MUST_CAPTURE)):
            return "must_capture", f"{self.mover} must wait: a capture is compulsory, such as {game.legal[0]}"
        if self.king and self.king in game.board and self._allowed((*ENDLESS, *_ROYAL)):
            after = self._engine((*ENDLESS, *_ROYAL)).describe(
                uncounted(game.fen), [self.rules.grid.uci(move)]
            )[0]
            if self.king not in read_placement(after)[1]:
                return "explosion", f"the capture on {self.target} would blow up its own king"
            return exposed_king(game, move, game.board.index(self.king), None)
        if self._allowed((*ENDLESS, *_NO_CHECKS)):
            return "gives_check", f"{self.mover} may not give check"
        if self._allowed((*ENDLESS, *_FACING)):
            return "king_in_check", "the two kings would face each other"
        if self._allowed((*ENDLESS, *_MAKPONG)):
            return "king_in_check", f"{self.mover} may not run from a check"
        return None

    def _allowed(self, changes: Changes) -> bool:
        return self.move.promotion in self._endings(
            self._engine(changes).legal_moves(uncounted(self.game.fen))
        )

    def _endings(self, moves: list[str]) -> set[str]:
        return {move[len(self.step) :] for move in moves if re.fullmatch(f"{self.step}[a-z]?", move)}

    def _engine(self, changes: Changes) -> Engine:
        return shared_engine(self.rules, changes)

    def _fen(self, board: list[str]) -> str:
        return f"{self.rules.grid.placement(''.join(board))} {self.side} - - 0 1"

    def _is_pawns_diagonal(self) -> bool:
        is_pawn = self.game.board[self.move.origin].lower() == self.rules.letter("pawn")
        return is_pawn and tuple(map(abs, self.rules.grid.offset(self.move.origin, self.move.target))) == (
            1,
            1,
        )

    def _between(self) -> list[int]:
        """The squares on the straight line from the origin to the target."""
        hops = math.gcd(*self.rules.grid.offset(self.move.origin, self.move.target))
        step = (self.move.target - self.move.origin) // hops
        return list(range(self.move.origin + step, self.move.target, step))

    def _nearest_first(self) -> list[int]:
        """The other squares of the rectangle that the move spans: any blocker stands on one."""
        grid = self.rules.grid
        right, up = grid.offset(self.move.origin, self.move.target)
        offsets = {square: grid.offset(self.move.origin, square) for square in range(grid.squares)}
        inside = [square for square, (x, y) in offsets.items() if x * (right - x) >= 0 and y * (up - y) >= 0]
        return [
            square
            for square in sorted(inside, key=lambda square: math.hypot(*offsets[square]))[1:]
            if square != self.move.target
        ]
