"""Reads and writes AIF, Regan's Analysis Interchange Format.

A file holds each game's PGN, followed by a block for each analysed turn. A block has some tags, a row of
depths, and a row of values for each move.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from daydream.util.errors import DaydreamError

Cell = int | str  # A cell holds centipawns for White, or one of the marks for a missing value.
MISSING_MARKS = ("n.a.", "PRUN", "NREC")
_OLDER_TAG_NAMES = {"GameID": "GID", "EngineID": "EID", "MoveNo": "Turn"}
_TAG = re.compile(r'\[(\w+)\s+"(.*)"\]')
_NUMBER = re.compile(r"[+-]?[0-9]{1,6}")
_FILLER = re.compile(r"[-`.…\s]*")  # This matches a ruled line, and what quoting a block leaves in it.


@dataclass
class AifTurn:
    """The block of one turn."""

    tags: dict[str, str] = field(default_factory=dict)
    depths: list[int] = field(default_factory=list)
    moves: dict[str, list[Cell]] = field(default_factory=dict)  # The keys are SAN, with the best first.
    line: int = field(default=0, compare=False)  # Where the block starts in its file.


@dataclass
class AifGame:
    """One game, and its analysed turns."""

    pgn: str = ""
    turns: list[AifTurn] = field(default_factory=list)


def is_aif(head: str) -> bool:
    """Tell whether the start of a file looks like AIF."""
    return bool(re.search(r'^\s*\[(?:EID|EngineID)\s+"', head, re.MULTILINE))


def parse(text: str, file_name: str) -> list[AifGame]:
    games = [AifGame()]
    turn = None  # This is the block that is being read, if there is one.
    follows_a_block = False
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        tag = _TAG.fullmatch(line)
        tag_name = _OLDER_TAG_NAMES.get(tag[1], tag[1]) if tag else ""
        is_closing_line = set(line) == {"="}
        is_filler = bool(_FILLER.fullmatch(line))

        if turn and (is_closing_line or tag_name == "GID" or (tag and turn.depths)):
            turn = None
            follows_a_block = True
        if tag_name == "GID":
            turn = AifTurn(line=number)
            games[-1].turns.append(turn)

        if turn and tag:
            turn.tags[tag_name] = re.sub(r'\\(["\\])', r"\1", tag[2])
        elif turn:
            if not is_filler:
                _read_row(turn, line.split(), f"{file_name}, line {number:,}")
        elif not is_closing_line and not (follows_a_block and is_filler):  # The line is PGN.
            if follows_a_block or (tag_name == "Event" and "[Event " in games[-1].pgn):
                games.append(AifGame())
            games[-1].pgn += f"{line}\n"
            follows_a_block = False
    return [AifGame(game.pgn.strip(), game.turns) for game in games if game.pgn.strip() or game.turns]


def _read_row(turn: AifTurn, words: list[str], where: str) -> None:
    """Add a row of a block's table to the turn. The first row lists the depths."""
    if not turn.depths:
        if not all(re.fullmatch(r"[0-9]{1,3}", word) for word in words):
            raise DaydreamError(
                f'{where}: a row of depths should come before "{words[0]}". Correct the file.'
            )
        turn.depths = list(map(int, words))
        return
    move, *cells = words
    for cell in cells:
        if cell not in MISSING_MARKS and not _NUMBER.fullmatch(cell):
            raise DaydreamError(
                f'{where}: "{cell}" is no value. Write centipawns, or {", ".join(MISSING_MARKS)}.'
            )
    if len(cells) != len(turn.depths):
        raise DaydreamError(
            f"{where}: {move} has {len(cells)} values for {len(turn.depths)} depths. Is the file cut short?"
        )
    san = move.replace("0", "O")  # Castling may be written with zeros.
    turn.moves[san] = [cell if cell in MISSING_MARKS else int(cell) for cell in cells]


def format_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:+04d}" if cell else " 000"


def to_text(games: list[AifGame]) -> str:
    return "".join(f"{line}\n" for game in games for line in _lines(game))


def _lines(game: AifGame) -> Iterator[str]:
    yield from (game.pgn.strip(), "")
    for turn in game.turns:
        for name, value in turn.tags.items():
            escaped = re.sub(r'(["\\])', r"\\\1", re.sub(r"\s", " ", value))
            yield f'[{name} "{escaped}"]'
        heading = " " * 8 + "".join(f" {depth:>5}" for depth in turn.depths)
        yield from ("", "-" * len(heading), heading, "-" * len(heading))
        for move, cells in turn.moves.items():
            yield f"{move:<8}" + "".join(f" {format_cell(cell):>5}" for cell in cells)
        yield from ("=" * len(heading), "")
