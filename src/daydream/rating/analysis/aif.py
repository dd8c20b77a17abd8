"""AIF, Regan's Analysis Interchange Format, as text: each game's PGN, then a block for each turn."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from daydream.util.errors import DaydreamError

Cell = int | str  # centipawns for White, or one of MARKS
MARKS = ("n.a.", "PRUN", "NREC")
_OLDER = {"GameID": "GID", "EngineID": "EID", "MoveNo": "Turn"}
_TAG = re.compile(r'\[(\w+)\s+"(.*)"\]')
_NUMBER = re.compile(r"[+-]?[0-9]{1,6}")
_FILLER = re.compile(r"[-`.…\s]*")  # a rule, or what quoting a block leaves in it


@dataclass
class Block:
    tags: dict[str, str] = field(default_factory=dict)
    depths: list[int] = field(default_factory=list)
    moves: dict[str, list[Cell]] = field(default_factory=dict)  # by SAN, best first
    line: int = field(default=0, compare=False)


@dataclass
class Record:
    pgn: str = ""
    blocks: list[Block] = field(default_factory=list)


def is_aif(head: str) -> bool:
    return bool(re.search(r'^\s*\[(?:EID|EngineID)\s+"', head, re.MULTILINE))


def parse(text: str, name: str) -> list[Record]:
    records, block, after_table = [Record()], None, False
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        tag = _TAG.fullmatch(line)
        key = _OLDER.get(tag[1], tag[1]) if tag else ""
        if block and (set(line) == {"="} or key == "GID" or (tag and block.depths)):
            block, after_table = None, True
        if key == "GID":
            block = Block(line=number)
            records[-1].blocks.append(block)
        if block and tag:
            block.tags[key] = re.sub(r'\\(["\\])', r"\1", tag[2])
        elif block and not _FILLER.fullmatch(line):
            _read_row(block, line.split(), f"{name}, line {number:,}")
        elif not block and set(line) != {"="} and (not after_table or not _FILLER.fullmatch(line)):
            if after_table or (key == "Event" and "[Event " in records[-1].pgn):
                records.append(Record())
            records[-1].pgn, after_table = f"{records[-1].pgn}{line}\n", False
    return [
        Record(record.pgn.strip(), record.blocks) for record in records if record.pgn.strip() or record.blocks
    ]


def _read_row(block: Block, words: list[str], place: str) -> None:
    if not block.depths:
        if not all(re.fullmatch(r"[0-9]{1,3}", word) for word in words):
            raise DaydreamError(
                f'{place}: a row of depths should come before "{words[0]}". Correct the file.'
            )
        block.depths = list(map(int, words))
        return
    move, *cells = words
    if bad := [cell for cell in cells if cell not in MARKS and not _NUMBER.fullmatch(cell)]:
        raise DaydreamError(f'{place}: "{bad[0]}" is no value. Write centipawns, or {", ".join(MARKS)}.')
    if len(cells) != len(block.depths):
        raise DaydreamError(
            f"{place}: {move} has {len(cells)} values for {len(block.depths)} depths. Is the file cut short?"
        )
    block.moves[move.replace("0", "O")] = [cell if cell in MARKS else int(cell) for cell in cells]


def spell(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:+04d}" if cell else " 000"


def to_text(records: list[Record]) -> str:
    return "".join(f"{line}\n" for record in records for line in _lines(record))


def _lines(record: Record) -> Iterator[str]:
    yield from (record.pgn.strip(), "")
    for block in record.blocks:
        for name, value in block.tags.items():
            escaped = re.sub(r'(["\\])', r"\\\1", re.sub(r"\s", " ", value))
            yield f'[{name} "{escaped}"]'
        head = " " * 8 + "".join(f" {depth:>5}" for depth in block.depths)
        yield from ("", "-" * len(head), head, "-" * len(head))
        for move, cells in block.moves.items():
            yield f"{move:<8}" + "".join(f" {spell(cell):>5}" for cell in cells)
        yield from ("=" * len(head), "")
