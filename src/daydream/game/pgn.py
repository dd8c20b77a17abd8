"""Writing a game in PGN's export format."""

import re
from collections.abc import Mapping, Sequence

from daydream.game.rules import Rules
from daydream.game.san import to_san

_ROSTER = {"Event": "?", "Site": "?", "Date": "????.??.??", "Round": "?", "White": "?", "Black": "?"}
_WIDTH = 79
_TERMINATIONS = (
    "abandoned", "adjudication", "death", "emergency", "normal", "rules infraction", "time forfeit",
    "unterminated",
)  # fmt: skip
# Lichess and python-chess know these variants by other names than the engine's.
_VARIANTS = {"3check": "Three-check", "kingofthehill": "King of the Hill", "racingkings": "Racing Kings"}
_GLUE = "\0"  # a space at which no line may end


def write_game(
    rules: Rules,
    moves: Sequence[str],
    result: str,
    tags: Mapping[str, str],
    comments: Mapping[int, str] = {},
) -> str:
    """One game, ending in a blank line. A comment's key is the ply that it follows, from 0.

    A Termination tag may hold one of our endings, such as "checkmate".
    """
    header = {**tags, "Result": result}
    if "Termination" in tags:
        header |= _termination(tags["Termination"], result)
    if not rules.is_standard_chess:
        header |= {"Variant": _VARIANTS.get(rules.name, rules.name), "SetUp": "1", "FEN": rules.start_fen}
    ordered = _ROSTER | {"Result": result} | dict(sorted(header.items()))
    first = int(rules.start_fen.split()[-1])
    words = []
    for ply, san in enumerate(to_san(rules, moves)):
        dots = "." if ply % 2 == 0 else "..." if ply - 1 in comments else ""
        words.append(f"{first + ply // 2}{dots}{_GLUE}{san}" if dots else san)
        if ply in comments:
            words.append(_comment(comments[ply]))
    lines = [f'[{name} "{_escape(value)}"]' for name, value in ordered.items()]
    return "\n".join([*lines, "", *_wrap(" ".join([*words, result])), "", ""])


def _termination(ending: str, result: str) -> dict[str, str]:
    """The standard has few values. Cute Chess puts the rest in TerminationDetails, and so do we."""
    if ending.lower() in _TERMINATIONS:
        return {"Termination": ending.lower()}
    unfinished = "emergency" if ending == "engine_fault" else "unterminated"
    return {"Termination": unfinished if result == "*" else "normal", "TerminationDetails": ending}


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _escape(value: str) -> str:
    return _one_line(value).replace("\\", "\\\\").replace('"', '\\"')


def _comment(text: str) -> str:
    # PGN has no escape for a brace.
    inside = _one_line(text).replace("{", "(").replace("}", ")").strip()
    return f"{{{_GLUE}{inside}{_GLUE}}}"


def _wrap(movetext: str) -> list[str]:
    """Lines of under 80 bytes. Only a comment can hold a word too long for one, and that is broken."""
    lines = [""]
    for word in movetext.split(" "):
        for piece in _pieces(word):
            if lines[-1] and _size(lines[-1]) + _size(piece) < _WIDTH:
                lines[-1] += " " + piece
            else:
                # Readers take a line that starts with "[" for a tag, and pass over one that starts with "%".
                lines.append(" " + piece if piece[0] in "[%" else piece)
    return [line.replace(_GLUE, " ") for line in lines[1:]]


def _pieces(word: str) -> list[str]:
    if _size(word) < _WIDTH:
        return [word]
    longest = _WIDTH - 1 if word.isascii() else _WIDTH // 4  # a character takes up to four bytes
    return [word[at : at + longest] for at in range(0, len(word), longest)]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
