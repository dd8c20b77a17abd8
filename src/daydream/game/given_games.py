"""Takes games as callers of the Python interface hold them.

A game may be a list of moves in UCI or SAN, a list of `chess.Move`, movetext, a `chess.Board` or a
`chess.pgn.Game`.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import chess
import chess.pgn

from daydream.game import san
from daydream.game.fen import BadFen, SetUpPosition, read_fen
from daydream.game.games import Game, IllegalMove, new_game
from daydream.game.movetext import push_written_move, quote_word, read_movetext
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.limits import require_few_plies
from daydream.util.text import printable

GameLike = str | Iterable[str | chess.Move] | chess.Board | chess.pgn.GameNode

_FORMS = "Give a list of moves in UCI or SAN, movetext, or a chess.Board."
_POSITION_FIELDS = 4  # The fields of a FEN before its clocks: placement, side, castling and en passant.


class GivenGame(NamedTuple):
    """A caller's game, in Daydream's terms."""

    moves: list[str]  # in UCI, and not always legal
    fen: str | None = None  # where the moves start, or None for the rule set's own start
    # The first so many moves are not the caller's. A FEN's en passant square implies one: a double step.
    implied_plies: int = 0

    def replay(self, rules: Rules) -> Iterable[Game]:
        """Yield the game before each of the caller's moves and after the last. It is one changing object."""
        game = new_game(rules, fen=self.fen).extend(self.moves[: self.implied_plies])
        yield game
        for ply, move in enumerate(self.moves[self.implied_plies :]):
            if move not in game.legal:
                raise _bad_move_error(move, "is not legal", ply, rules)
            game.push(move)
            yield game

    def final_position(self, rules: Rules) -> Game:
        """Return the game after all its moves, which must be legal."""
        *_, game = self.replay(rules)
        return game


def read_game(rules: Rules, game: GameLike, fen: str | None = None) -> GivenGame:
    """Read one game. If it is all in UCI, its moves need not be legal."""
    words, own_fen = words_and_fen(game)
    require_few_plies(len(words))
    set_up = _choose_set_up(rules, own_fen, fen)
    is_uci = all(map(rules.grid.parse, set(words)))
    # A board of Chess960 writes castling as the king taking its rook, which may not be the rule set's way.
    if is_uci and not (isinstance(game, chess.Board) and game.chess960):
        return GivenGame([*set_up.moves, *words], set_up.fen, len(set_up.moves))
    replayed = new_game(rules, fen=set_up.fen).extend(set_up.moves)
    for ply, word in enumerate(word for word in words if not san.is_remark(word)):
        if problem := push_written_move(replayed, word):
            raise _bad_move_error(word, problem, ply, rules)
    return GivenGame(replayed.moves, set_up.fen, len(set_up.moves))


def read_game_list(rules: Rules, games: Iterable[GameLike], fen: str | None = None) -> list[GivenGame]:
    """Read many games, and refuse a single game that was given in their place."""
    is_one_game = isinstance(games, str | chess.Board | chess.pgn.GameNode)
    if not is_one_game and not _is_collection(games):
        raise DaydreamError(f'The games are {games!r:.60}. Give a list of games, like [["e2e4", "e7e5"]].')
    listed = [] if is_one_game else list(games)
    if is_one_game or (listed and all(map(_is_one_move, listed))):
        raise DaydreamError('That is one game. Give a list of games, like [["e2e4", "e7e5"]].')
    given = []
    for index, game in enumerate(listed):
        try:
            given.append(read_game(rules, game, fen))
        except DaydreamError as error:
            raise in_game_number(index, error) from None
    return given


def in_game_number(index: int, error: DaydreamError) -> DaydreamError:
    """Return the error, with the place of its game in the caller's list."""
    return type(error)(f"games[{index}]: {error}")


def move_words(moves: Any) -> list[str]:
    """Return a collection of moves as text. A string is split at its spaces."""
    if isinstance(moves, str):
        return moves.split()
    if not _is_collection(moves):
        raise DaydreamError(f"{moves!r:.60} is no list of moves. {_FORMS}")
    words = []
    for move in moves:
        if not isinstance(move, str | chess.Move):
            raise DaydreamError(f"{move!r:.60} is no move. {_FORMS}")
        words.append(str(move))
    return words


def read_set_up(rules: Rules, fen: str) -> SetUpPosition:
    """Read a FEN that stands by itself. The message of BadFen is a clause, as in `read_fen`."""
    fields = fen.split()
    set_up = read_fen(rules, fields)
    # Words after the position's own fields are harmless, as EPD's operations are. An unread word that comes
    # earlier may have been meant as the castling rights, so ignoring it could change what is legal.
    if set_up.unread and len(fields) - len(set_up.unread) < _POSITION_FIELDS:
        raise BadFen(f"it has {quote_word(set_up.unread[0])}, which is no field of a FEN")
    return set_up


def words_and_fen(game: GameLike) -> tuple[list[str], str]:
    """Return a game's moves as text, and the FEN that it says it starts from, or else ""."""
    if isinstance(game, chess.pgn.Game) and game.errors:
        raise DaydreamError(
            f"python-chess could not read all of this game: {game.errors[0]}. Correct its PGN."
        )
    if isinstance(game, chess.pgn.GameNode):
        game = (game.end() if isinstance(game, chess.pgn.Game) else game).board()
    if isinstance(game, chess.Board):
        return move_words(game.move_stack), game.root().fen()
    if not isinstance(game, str):
        return move_words(game), ""
    words, fen = read_movetext(game)
    if words and words[0].count("/") > 2:
        raise DaydreamError(
            f'The game {quote_word(game)} is a FEN. Give no moves, [], and the FEN as fen="…".'
        )
    return words, fen


def _choose_set_up(rules: Rules, own_fen: str, fen: str | None) -> SetUpPosition:
    """Return where a game starts, from its own FEN and from the caller's `fen`."""
    if fen is not None and not isinstance(fen, str):
        raise DaydreamError(f"The fen is {fen!r:.60}. Give a FEN as text.")
    set_ups = []
    for text in [own_fen or None, fen]:
        try:
            set_ups += [] if text is None else [read_set_up(rules, text)]
        except BadFen as error:
            raise DaydreamError(
                f'"{printable(text or "")[:100]}" is not a position of {rules.name}: {printable(str(error))}.'
            ) from None
    if len({(tuple((each.fen or "").split()[:3]), *each.moves) for each in set_ups}) > 1:
        raise DaydreamError(
            "The game starts from another position than fen. Leave fen out, or give only moves."
        )
    return set_ups[0] if set_ups else SetUpPosition(None, [], [])


def _is_collection(value: object) -> bool:
    is_scalar_array = getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not isinstance(value, bytes | Mapping) and not is_scalar_array


def _is_one_move(value: object) -> bool:
    return isinstance(value, chess.Move) or (isinstance(value, str) and len(value.split()) == 1)


def _bad_move_error(word: str, problem: str, ply: int, rules: Rules) -> IllegalMove:
    return IllegalMove(
        f"{quote_word(word)} {problem} at ply {ply} of this {rules.name} game. "
        "Give legal moves in UCI or SAN, and their own rule set."
    )
