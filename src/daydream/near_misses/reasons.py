"""The first rule that an illegal move breaks, as a reason and a sentence."""

import re
from functools import lru_cache
from typing import NamedTuple

from daydream.game.games import Game
from daydream.game.notation import FILE_LETTERS, Move, read_placement
from daydream.game.rules import BLACK, WHITE, Backend, Rules
from daydream.near_misses.engine_reasons import find_engine_fault
from daydream.near_misses.phrases import Fault, a, exposed_king, the

# In the order that they are tested.
REASONS = (
    "malformed", "empty_origin", "opponent_piece", "own_target", "wrong_shape",
    "blocked", "promotion", "castling", "king_in_check", "must_capture", "explosion", "gives_check", "other",
)  # fmt: skip


class _Route(NamedTuple):
    """One way for a piece to reach a square on an empty board."""

    between: tuple[int, ...]
    moves: bool
    captures: bool


_region = lru_cache(maxsize=1024)(Rules.region)


def find_fault(game: Game, attempt: str) -> Fault:
    """`attempt` must be illegal in the game's position."""
    rules = game.rules
    move = rules.grid.parse(attempt)
    if move is None or (move.promotion and move.promotion not in rules.pieces):
        return "malformed", f'"{attempt}" is not a move on this board' if attempt else "the attempt is empty"
    piece = game.board[move.origin]
    castles = _castling_steps(rules).get((move.origin, move.target)) == piece
    fault = _wrong_ends(game, move)
    if castles and (fault is None or _onto_its_rook(game, move)):
        fault = _wrong_promotion(game, move) or ("castling", _why_no_castling(game, move))
    elif fault is None and rules.backend is Backend.ENGINE:
        fault = find_engine_fault(game, move)
    elif fault is None:
        fault = _wrong_route(game, move) or _wrong_promotion(game, move) or _exposed_king(game, move)
    return fault or (
        "other",
        f"the rules do not let {the(game, move.origin)} go to {rules.grid.name(move.target)} here",
    )


def _colour(symbol: str) -> int:
    return WHITE if symbol.isupper() else BLACK


def _wrong_ends(game: Game, move: Move) -> Fault | None:
    rules, piece, taken = game.rules, game.board[move.origin], game.board[move.target]
    if not piece.isalpha():
        return "empty_origin", f"there is no piece on {rules.grid.name(move.origin)}"
    if piece.isupper() != game.white_to_move:
        owner = "White" if piece.isupper() else "Black"
        return "opponent_piece", f"{the(game, move.origin)} belongs to {owner}"
    if move.origin == move.target:
        return "own_target", f"{the(game, move.origin)} would not leave its square"
    if taken == "*":
        return "blocked", f"{the(game, move.origin)} would land on {the(game, move.target)}"
    fair_game = rules.flag("daydream.selfCapture") and taken.lower() != rules.letter("king")
    if taken.isalpha() and _colour(taken) == _colour(piece) and not fair_game:
        victim = the(game, move.target).replace("the", "its own", 1)
        return "own_target", f"{the(game, move.origin)} would land on {victim}"
    return None


@lru_cache(maxsize=1 << 14)
def _routes(rules: Rules, symbol: str, origin: int) -> dict[int, list[_Route]]:
    """By target square."""
    grid, piece, colour = rules.grid, rules.pieces[symbol.lower()], _colour(symbol)
    sign = 1 if colour == WHITE else -1
    routes: dict[int, list[_Route]] = {}
    for stride in piece.strides or []:
        (rank, file), passed = divmod(origin, grid.files), list[int]()
        for _ in range(stride.reach):
            rank, file = rank + sign * stride.up, file + sign * stride.right
            if not (0 <= rank < grid.ranks and 0 <= file < grid.files):
                break
            square = rank * grid.files + file
            routes.setdefault(square, []).append(_Route(tuple(passed), stride.moves, stride.captures))
            passed.append(square)
    at_home = origin in _region(rules, "doubleStepRegion", colour)
    if piece.name == "pawn" and rules.flag("doubleStep") and at_home:
        ahead = origin + sign * grid.files
        routes.setdefault(ahead + sign * grid.files, []).append(_Route((ahead,), True, False))
    allowed = _region(rules, "mobilityRegion", colour, piece.option)
    return {target: ways for target, ways in routes.items() if target in allowed}


def _takes_en_passant(game: Game, move: Move) -> bool:
    grid = game.rules.grid
    is_pawn = game.board[move.origin].lower() == game.rules.letter("pawn")
    diagonal = all(grid.offset(move.origin, move.target))
    return is_pawn and diagonal and grid.name(move.target) in re.findall(r"[a-l]\d+", game.fen.split()[3])


def _wrong_route(game: Game, move: Move) -> Fault | None:
    board, mover, target = game.board, the(game, move.origin), game.rules.grid.name(move.target)
    routes = _routes(game.rules, board[move.origin], move.origin).get(move.target)
    if not routes:
        return "wrong_shape", f"{mover} has no move to {target}"
    occupied = board[move.target] != "."
    if not occupied and not _takes_en_passant(game, move):
        routes = [route for route in routes if route.moves]
        if not routes:
            return "wrong_shape", f"{mover} has nothing to capture on {target}"
    obstacles = [
        [square for square in route.between if board[square] != "."]
        + ([move.target] if occupied and not route.captures else [])
        for route in routes
    ]
    if not all(obstacles):
        return None
    first = obstacles[0][0]
    return "blocked", f"{mover} is blocked" + (f" by {the(game, first)}" if board[first].isalpha() else "")


def _wrong_promotion(game: Game, move: Move) -> Fault | None:
    rules, piece, letter = game.rules, game.board[move.origin], move.promotion
    mover, target, colour = the(game, move.origin), rules.grid.name(move.target), _colour(piece)
    if rules.pieces[piece.lower()].name != "pawn":
        return ("promotion", f"{mover} is not a pawn, so it cannot promote") if letter else None
    in_zone = move.target in _region(rules, "promotionRegion", colour)
    if not letter:
        last_rank = move.target // rules.grid.files == (rules.grid.ranks - 1 if colour == WHITE else 0)
        must = (in_zone and rules.flag("mandatoryPawnPromotion")) or (
            last_rank and rules.flag("immobilityIllegal")
        )
        return ("promotion", f"{mover} must promote on {target}") if must else None
    wanted = a(rules.pieces[letter].name)
    if not in_zone:
        return "promotion", f"{mover} cannot promote on {target}"
    if letter not in rules.promotions:
        return "promotion", f"{mover} cannot become {wanted}"
    limits = dict(re.findall(r"([a-z]):(\d+)", rules.options["promotionLimit"].lower()))
    held = game.board.count(letter.upper() if colour == WHITE else letter)
    if 0 < int(limits.get(letter, 0)) <= held:
        return "promotion", f"{mover} cannot become {wanted} while its side still has {held}"
    return None


def _attacker(rules: Rules, board: str, square: int, colour: int) -> int | None:
    """The first piece of `colour` that could capture on `square`."""
    for origin, symbol in enumerate(board):
        if symbol.isalpha() and _colour(symbol) == colour:
            for route in _routes(rules, symbol, origin).get(square, ()):
                if route.captures and all(board[passed] == "." for passed in route.between):
                    return origin
    return None


def _exposed_king(game: Game, move: Move) -> Fault | None:
    rules, piece, after = game.rules, game.board[move.origin], list(game.board)
    if _takes_en_passant(game, move):
        after[move.target + (-1 if piece.isupper() else 1) * rules.grid.files] = "."
    after[move.origin], after[move.target] = ".", piece
    king = rules.letter("king").upper() if piece.isupper() else rules.letter("king")
    if king not in after:
        return None
    attacker = _attacker(rules, "".join(after), after.index(king), 1 - _colour(piece))
    return None if attacker is None else exposed_king(game, move, game.board.index(king), attacker)


@lru_cache(maxsize=32)
def _castling_steps(rules: Rules) -> dict[tuple[int, int], str]:
    """The king that castles by each origin and target."""
    board, king, files = read_placement(rules.start_fen)[1], rules.letter("king"), rules.grid.files
    # Of a variant that is built into the engine we know only the rights that it starts with.
    castles = rules.flag("castling") if "castling" in rules.options else rules.start_fen.split()[2] != "-"
    steps = {}
    for symbol in (king.upper(), king) if king and castles else ():
        if (home := board.find(symbol)) < 0:
            continue
        first = home - home % files
        rook = rules.letter("rook").upper() if symbol.isupper() else rules.letter("rook")
        for option, usual, corner in (
            ("castlingKingsideFile", files - 1, first + files - 1),
            ("castlingQueensideFile", 3, first),
        ):
            file = rules.options.get(option, str(usual))
            target = first + (int(file) - 1 if file.isdigit() else FILE_LETTERS.index(file))
            if abs(target - home) > 1:
                steps[home, target] = symbol
            elif abs(target - home) == 1:  # as that would be a king's step, it is spelled king-takes-rook
                wing = range(corner, home, 1 if corner < home else -1)
                steps |= {
                    (home, square): symbol
                    for square in [square for square in wing if board[square] == rook][:1]
                }
    return steps


def _onto_its_rook(game: Game, move: Move) -> bool:
    start = read_placement(game.rules.start_fen)[1]
    return game.board[move.target] == start[move.target] and start[move.target].lower() == game.rules.letter(
        "rook"
    )


def castling_fault(game: Game, wing: int) -> tuple[Fault, str | None]:
    """Why "O-O" or "O-O-O" is illegal, and the king's step if it is at home to try it."""
    for (origin, target), king in _castling_steps(game.rules).items():
        if king.isupper() == game.white_to_move and (target > origin) == (wing > 0):
            if game.board[origin] != king:
                return ("castling", "the king has moved, so it cannot castle"), None
            step = Move(origin, target)
            return ("castling", _why_no_castling(game, step)), game.rules.grid.uci(step)
    return ("castling", "the king cannot castle here"), None


def _why_no_castling(game: Game, move: Move) -> str:
    rules, board, king = game.rules, game.board, game.board[move.origin]
    step = 1 if move.target > move.origin else -1
    right = "K" if step > 0 else "Q"
    if (right if king.isupper() else right.lower()) not in game.fen.split()[2]:
        return f"the king has no right to castle {'kingside' if step > 0 else 'queenside'} any more"
    if int(game.fen.split()[-1]) <= (moves := int(rules.options.get("daydream.castlingAfterMove", 0))):
        return f"the king cannot castle in the first {moves} moves"
    first = move.origin - move.origin % rules.grid.files
    wing = range(move.origin + step, first + rules.grid.files if step > 0 else first - 1, step)
    for square in [square for square in wing if board[square] != "."][:-1]:  # the last is the rook
        return f"the king cannot castle past {the(game, square)}"
    if game.in_check:
        return "the king cannot castle out of check"
    for square in range(move.origin + step, move.target + step, step):
        if (attacker := _attacker(rules, board, square, 1 - _colour(king))) is not None:
            return f"the king cannot castle while {the(game, attacker)} attacks {rules.grid.name(square)}"
    return "the king cannot castle here"
