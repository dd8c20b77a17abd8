"""Mistakes in a rule set that the engine would pass over in silence, or crash on."""

import re

from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import XBoardClient
from daydream.game.games import EngineGame
from daydream.game.notation import MAX_FILES, MAX_RANKS, read_placement
from daydream.game.pieces import ORTHODOX, declares_piece
from daydream.game.players import random_move
from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import OWN_OPTIONS, PIECE_NAMES, Definition, for_engine
from daydream.util.errors import DaydreamError, suggest
from daydream.util.seeds import stream

_NOT_BETZA = re.compile(r"[^WFDNAHCLZJGKRBQmcepgnifbrlvsh\d]")
# The engine drops each of these kinds of move without a word.
_DROPPED_MOVES = {
    r"[a-z]*([ADHGCLZJ])(?:\1|\d)": "Only W, F, K, R, B, Q and N can repeat their step",
    r"[a-z]*[pg][a-z]*[NADHGCLZJ]": "Only W, F, K, R, B and Q can hop",
    r"[a-z]*n[a-z]*(?:[WFKRBQHGCL]|N[N\d])": "Only one leap of N, A, D or Z can be lame",
}
# An option, and the switch without which it does nothing.
_NEEDS = {
    "doubleStepRegionWhite": "doubleStep", "doubleStepRegionBlack": "doubleStep",
    "castlingKingsideFile": "castling", "castlingQueensideFile": "castling",
    "daydream.castlingAfterMove": "castling",
}  # fmt: skip


def _refusal(name: str, problem: str) -> DaydreamError:
    return DaydreamError(f'Rule set "{name}"{problem}')


def check_text(definition: Definition) -> None:
    """What can be seen before the engine is started."""
    name = definition["name"]
    if not definition["base"] and not any(map(declares_piece, definition["options"])):
        raise _refusal(name, f" has no parent, and so no pieces. To build on chess, write [{name}:chess].")
    ours = [*OWN_OPTIONS, PIECE_NAMES]
    for key, value in definition["options"].items():
        if key.startswith("daydream.") and key not in ours:
            raise _refusal(name, f' has no option "{key}". {suggest(key, ours)}')
        if key == PIECE_NAMES and not re.fullmatch(r"([A-Za-z]:[\w'-]+\s*)+", value):
            raise _refusal(
                name, f': {key} is "{value}". Give a letter and a word for each, as in z:zebra c:camel.'
            )
        if key in OWN_OPTIONS and not re.fullmatch(OWN_OPTIONS[key], value):
            wanted = "true or false" if "true" in OWN_OPTIONS[key] else "a number of moves"
            raise _refusal(name, f': {key} is "{value}". Give {wanted}.')
        if key.startswith("customPiece") and (stray := _NOT_BETZA.search(value.partition(":")[2])):
            raise _refusal(
                name,
                f': the engine would ignore "{stray[0]}" in {key} = {value}. '
                "Spell the moves in Betza's notation, as in z:ZmW.",
            )
        if key == "startFen":
            try:
                grid = read_placement(value)[0]
            except ValueError:
                raise _refusal(
                    name, ": the ranks of startFen differ in length. Count their squares."
                ) from None
            if grid.files > MAX_FILES or grid.ranks > MAX_RANKS:
                raise _refusal(
                    name,
                    f": startFen has a {grid.files}×{grid.ranks} board. "
                    f"Keep within {MAX_FILES} files × {MAX_RANKS} ranks.",
                )


def _check_moves(name: str, key: str, value: str) -> None:
    for pattern, limit in _DROPPED_MOVES.items():
        if dropped := re.search(pattern, value.partition(":")[2]):
            raise _refusal(
                name,
                f': the engine would ignore "{dropped[0]}" in {key} = {value}. {limit}: change that part.',
            )


def check_army(definition: Definition, referee: XBoardClient) -> None:
    """What the engine says of its pieces."""
    name, army = definition["name"], referee.betza_by_piece
    if referee.has_drops or any("@" in betza for betza in army.values()):
        raise _refusal(name, " has drops, which a from-to move cannot spell. Choose another.")
    if promoted := [letter[1].upper() for letter in army if letter.startswith("+")]:
        raise _refusal(
            name,
            f' promotes {", ".join(promoted)} as shogi does, by a move like "h2h7+", which a dreamer cannot '
            "spell. Choose another, or use promotionPieceTypes in place of promotedPieceType.",
        )
    for key, value in definition["options"].items():
        if declares_piece(key):
            _check_moves(name, key, value)
    given = re.findall(r"([a-z]):(\S+)", definition["options"].get(PIECE_NAMES, "").lower())
    plain = Rules(
        definition | {"options": for_engine(definition["options"])},
        referee.start_fen,
        Backend.ENGINE,
        betza_by_piece=army,
    )
    for letter, word in given:
        if letter not in army:
            raise _refusal(
                name, f': {PIECE_NAMES} names "{letter}", which is no piece. Use one of {" ".join(army)}.'
            )
        if word in ORTHODOX or plain.pieces[letter].name in ORTHODOX:
            raise _refusal(
                name,
                f': {PIECE_NAMES} cannot make {letter} a "{word}". Leave the six names of chess as they are.',
            )


def check_start(rules: Rules, engine: Engine) -> None:
    name, fields, (files, ranks) = rules.name, rules.start_fen.split(), engine.size
    try:
        grid = read_placement(rules.start_fen)[0]
    except ValueError:
        grid = None
    if grid is None or (grid.files, grid.ranks) != engine.size:
        raise _refusal(
            name,
            f": startFen does not fill its {files}×{ranks} board. "
            "Correct startFen, maxFile or maxRank in variants.ini.",
        )
    if fields[1:2] != ["w"]:
        raise _refusal(name, ': White must move first. Put "w" after the board in startFen.')
    if engine.describe(f"{fields[0]} b - - 0 1")[1]:
        raise _refusal(name, ": in startFen White can take Black's king. Move one of the pieces.")
    if not (moves := engine.legal_moves(rules.start_fen)):
        raise _refusal(name, ": in startFen the game is already over. Give White a legal move.")
    _check_spelling(rules, moves)


def check_play(rules: Rules, engine: Engine) -> bool:
    """Look for moves that cannot be spelled in some random games. Returns whether a wall stood in any."""
    random = stream(0, "checks")
    game, walls = EngineGame(rules, engine), False
    for _ in range(600):
        _check_spelling(rules, game.legal)
        walls = walls or "*" in game.board
        if game.legal and len(game.moves) < 200:
            game.push(random_move(game, random))
        else:
            game = EngineGame(rules, engine)
    return walls or "petrifyOnCaptureTypes" in rules.options


def _check_spelling(rules: Rules, moves: list[str]) -> None:
    for move in moves:
        if rules.grid.parse(move) is None:
            does = (
                "also places a wall" if "," in move else "drops a piece" if "@" in move else "is not from-to"
            )
            raise _refusal(
                rules.name,
                f' has moves like "{move}", which {does}. A dreamer cannot spell them: choose another.',
            )


def check_effect(rules: Rules) -> None:
    """Refuse an option that is spelled right and changes nothing."""
    written, grid = rules.definition["options"], rules.grid
    names = [grid.name(square) for square in range(grid.squares)]
    places = {"-", "*", "**"} | {word for name in names for word in (name, f"*{name[1:]}", f"{name[0]}*")}
    for key, value in written.items():
        ignored, switch = f": {key} would be ignored, because", _NEEDS.get(key, "")
        # A switch that is written out may be overruling a parent's option on purpose.
        if rules.options.get(switch) == "false" and switch not in written:
            parent = rules.definition["base"]
            raise _refusal(rules.name, f"{ignored} {parent} has {switch} = false. Add {switch} = true.")
        castles = key == "daydream.castlingAfterMove" or (key, value) == ("castling", "true")
        if castles and rules.start_fen.split()[2:3] == ["-"]:
            raise _refusal(rules.name, f"{ignored} startFen gives no castling rights. Put KQkq in it.")
        outside = [word for word in value.split() if word not in places]
        if "Region" in key and outside and outside == value.split():
            raise _refusal(
                rules.name,
                f': {key} names "{outside[0]}", which is not on its {grid.files}×{grid.ranks} board. '
                "Give squares (e4), ranks (*4) or files (e*).",
            )
