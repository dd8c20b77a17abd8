"""Refusing the mistakes in a rule set that the engine would silently ignore, or would crash on.

Each check raises DaydreamError, with a message that names the rule set, the mistake and the way out.
"""

import re

from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import XBoardClient
from daydream.game.games import EngineGame
from daydream.game.notation import MAX_FILES, MAX_RANKS, read_placement
from daydream.game.pieces import ORTHODOX_NAMES, declares_piece
from daydream.game.players import random_move
from daydream.game.rules import Backend, Rules, region_words
from daydream.game.variants.definitions import (
    OWN_OPTIONS,
    PIECE_NAMES_OPTION,
    Definition,
    given_piece_names,
    options_for_engine,
)
from daydream.util.errors import DaydreamError, suggest
from daydream.util.seeds import stream

_NON_BETZA_CHARACTER = re.compile(r"[^WFDNAHCLZJGKRBQmcepgnifbrlvsh\d]")
# Terms of Betza's notation that the engine silently ignores, each with the limit that it breaks.
_IGNORED_BETZA_TERMS = {
    r"[a-z]*([ADHGCLZJ])(?:\1|\d)": "Only W, F, K, R, B, Q and N can repeat their step",
    r"[a-z]*[pg][a-z]*[NADHGCLZJ]": "Only W, F, K, R, B and Q can hop",
    r"[a-z]*n[a-z]*(?:[WFKRBQHGCL]|N[N\d])": "Only one leap of N, A, D or Z can be lame",
}
# Each of these options does nothing unless its switch is true.
_SWITCH_BY_OPTION = {
    "doubleStepRegionWhite": "doubleStep",
    "doubleStepRegionBlack": "doubleStep",
    "castlingKingsideFile": "castling",
    "castlingQueensideFile": "castling",
    "daydream.castlingAfterMove": "castling",
}

_RANDOM_POSITIONS = 600
_MAX_RANDOM_GAME_PLIES = 200


def _refusal(name: str, problem: str) -> DaydreamError:
    """Return the error for a rule set. `problem` follows its name directly, and so starts with " " or ":"."""
    return DaydreamError(f'Rule set "{name}"{problem}')


def check_definition(definition: Definition) -> None:
    """Refuse the mistakes that can be seen before the engine is started."""
    name = definition["name"]
    if not definition["base"] and not any(map(declares_piece, definition["options"])):
        raise _refusal(name, f" has no parent, and so no pieces. To build on chess, write [{name}:chess].")
    for option, value in definition["options"].items():
        if option.startswith("daydream."):
            _check_daydream_option(name, option, value)
        elif option.startswith("customPiece"):
            _check_betza_characters(name, option, value)
        elif option == "startFen":
            _check_board_shape(name, value)


def _check_daydream_option(name: str, option: str, value: str) -> None:
    known = [*OWN_OPTIONS, PIECE_NAMES_OPTION]
    if option not in known:
        raise _refusal(name, f' has no option "{option}". {suggest(option, known)}')
    if option == PIECE_NAMES_OPTION and not re.fullmatch(r"([A-Za-z]:[\w'-]+\s*)+", value):
        raise _refusal(
            name, f': {option} is "{value}". Give a letter and a word for each, as in z:zebra c:camel.'
        )
    if option in OWN_OPTIONS and not re.fullmatch(OWN_OPTIONS[option], value):
        wanted = "true or false" if "true" in OWN_OPTIONS[option] else "a number of moves"
        raise _refusal(name, f': {option} is "{value}". Give {wanted}.')


def _check_betza_characters(name: str, option: str, value: str) -> None:
    betza = value.partition(":")[2]
    if stray := _NON_BETZA_CHARACTER.search(betza):
        raise _refusal(
            name,
            f': the engine would ignore "{stray[0]}" in {option} = {value}. '
            "Spell the moves in Betza's notation, as in z:ZmW.",
        )


def _check_board_shape(name: str, start_fen: str) -> None:
    try:
        grid = read_placement(start_fen)[0]
    except ValueError:
        raise _refusal(name, ": the ranks of startFen differ in length. Count their squares.") from None
    if grid.files > MAX_FILES or grid.ranks > MAX_RANKS:
        raise _refusal(
            name,
            f": startFen has a {grid.files}×{grid.ranks} board. "
            f"Keep within {MAX_FILES} files × {MAX_RANKS} ranks.",
        )


def check_pieces(definition: Definition, xboard: XBoardClient) -> None:
    """Refuse pieces whose moves a dreamer cannot write or the engine would ignore, and wrong piece names."""
    name = definition["name"]
    if xboard.has_drops or any("@" in betza for betza in xboard.betza_by_piece.values()):
        raise _refusal(name, " has drops, which a from-to move cannot spell. Choose another.")
    if promoted := [letter[1].upper() for letter in xboard.betza_by_piece if letter.startswith("+")]:
        raise _refusal(
            name,
            f' promotes {", ".join(promoted)} as shogi does, by a move like "h2h7+", which a dreamer cannot '
            "spell. Choose another, or use promotionPieceTypes in place of promotedPieceType.",
        )
    for option, value in definition["options"].items():
        if declares_piece(option):
            _check_betza_terms(name, option, value)
    _check_given_names(definition, xboard)


def _check_betza_terms(name: str, option: str, value: str) -> None:
    betza = value.partition(":")[2]
    for pattern, limit in _IGNORED_BETZA_TERMS.items():
        if ignored := re.search(pattern, betza):
            raise _refusal(
                name,
                f': the engine would ignore "{ignored[0]}" in {option} = {value}. {limit}: change that part.',
            )


def _check_given_names(definition: Definition, xboard: XBoardClient) -> None:
    """Refuse a name for a piece that does not exist, and one that gives or takes a name such as "king"."""
    name = definition["name"]
    without_given_names = Rules(
        definition | {"options": options_for_engine(definition["options"])},
        xboard.start_fen,
        Backend.ENGINE,
        betza_by_piece=xboard.betza_by_piece,
    )
    for letter, given_name in given_piece_names(definition["options"]):
        if letter not in xboard.betza_by_piece:
            raise _refusal(
                name,
                f': {PIECE_NAMES_OPTION} names "{letter}", which is no piece. '
                f"Use one of {' '.join(xboard.betza_by_piece)}.",
            )
        if given_name in ORTHODOX_NAMES or without_given_names.pieces[letter].name in ORTHODOX_NAMES:
            raise _refusal(
                name,
                f': {PIECE_NAMES_OPTION} cannot make {letter} a "{given_name}". '
                "Leave the six names of chess as they are.",
            )


def check_start_position(rules: Rules, engine: Engine) -> None:
    """Refuse a start position that does not fit the board, or from which White cannot begin a game."""
    try:
        grid = read_placement(rules.start_fen)[0]
    except ValueError:
        grid = None
    if grid is None or (grid.files, grid.ranks) != engine.size:
        files, ranks = engine.size
        raise _refusal(
            rules.name,
            f": startFen does not fill its {files}×{ranks} board. "
            "Correct startFen, maxFile or maxRank in variants.ini.",
        )
    placement, *later_fields = rules.start_fen.split()
    if later_fields[:1] != ["w"]:
        raise _refusal(rules.name, ': White must move first. Put "w" after the board in startFen.')
    _, black_is_in_check = engine.describe(f"{placement} b - - 0 1")
    if black_is_in_check:
        raise _refusal(rules.name, ": in startFen White can take Black's king. Move one of the pieces.")
    moves = engine.legal_moves(rules.start_fen)
    if not moves:
        raise _refusal(rules.name, ": in startFen the game is already over. Give White a legal move.")
    _check_moves_can_be_written(rules, moves)


def check_random_games(rules: Rules, engine: Engine) -> bool:
    """Play random games, and refuse any move that a dreamer cannot write. Return whether a wall was seen."""
    random = stream(0, "checks")
    game = EngineGame(rules, engine)
    saw_wall = False
    for _ in range(_RANDOM_POSITIONS):
        _check_moves_can_be_written(rules, game.legal)
        saw_wall = saw_wall or "*" in game.board
        if game.legal and len(game.moves) < _MAX_RANDOM_GAME_PLIES:
            game.push(random_move(game, random))
        else:
            game = EngineGame(rules, engine)
    return saw_wall


def _check_moves_can_be_written(rules: Rules, moves: list[str]) -> None:
    """Refuse a move that is more than an origin, a target and a promotion."""
    for move in moves:
        if rules.grid.parse(move) is not None:
            continue
        if "," in move:
            oddity = "also places a wall"
        elif "@" in move:
            oddity = "drops a piece"
        else:
            oddity = "is not from-to"
        raise _refusal(
            rules.name,
            f' has moves like "{move}", which {oddity}. A dreamer cannot spell them: choose another.',
        )


def check_options_take_effect(rules: Rules) -> None:
    """Refuse an option that is spelled correctly but changes nothing."""
    written = rules.definition["options"]
    has_no_castling_rights = rules.start_fen.split()[2:3] == ["-"]
    for option, value in written.items():
        ignored = f": {option} would be ignored, because"
        switch = _SWITCH_BY_OPTION.get(option, "")
        # A switch that the definition itself turns off may be overruling a parent's option on purpose.
        if rules.options.get(switch) == "false" and switch not in written:
            parent = rules.definition["base"]
            raise _refusal(rules.name, f"{ignored} {parent} has {switch} = false. Add {switch} = true.")
        needs_castling = option == "daydream.castlingAfterMove" or (option, value) == ("castling", "true")
        if needs_castling and has_no_castling_rights:
            raise _refusal(rules.name, f"{ignored} startFen gives no castling rights. Put KQkq in it.")
        if "Region" in option:
            _check_region_is_on_board(rules, option, value)


def _check_region_is_on_board(rules: Rules, option: str, value: str) -> None:
    """Refuse a region that lies wholly off the board."""
    grid = rules.grid
    valid_words = {"-", "*"}
    for square in range(grid.squares):
        valid_words |= region_words(grid.name(square))
    words = value.split()
    if words and valid_words.isdisjoint(words):
        raise _refusal(
            rules.name,
            f': {option} names "{words[0]}", which is not on its {grid.files}×{grid.ranks} board. '
            "Give squares (e4), ranks (*4) or files (e*).",
        )
