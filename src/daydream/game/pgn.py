"""Writing a game in PGN's export format. Reading PGN is the job of `daydream.corpus.pgn`."""

import re
from collections.abc import Mapping, Sequence

from daydream.game.rules import Rules
from daydream.game.san import to_san

# The tags that every game has before its Result, in their order, with the values that mean "unknown".
_REQUIRED_TAGS = {"Event": "?", "Site": "?", "Date": "????.??.??", "Round": "?", "White": "?", "Black": "?"}
_STANDARD_TERMINATIONS = (
    "abandoned",
    "adjudication",
    "death",
    "emergency",
    "normal",
    "rules infraction",
    "time forfeit",
    "unterminated",
)
# Lichess and python-chess know these variants by other names than the engine's.
_VARIANT_TAGS = {"3check": "Three-check", "kingofthehill": "King of the Hill", "racingkings": "Racing Kings"}

_MAX_LINE_BYTES = 79
_MAX_BYTES_PER_CHARACTER = 4  # in UTF-8
# This stands for a space at which no line may end, until the lines have been broken.
_NO_BREAK_SPACE = "\0"


def write_game(
    rules: Rules,
    moves: Sequence[str],
    result: str,
    tags: Mapping[str, str],
    comments: Mapping[int, str] = {},
) -> str:
    """Return the PGN of a game whose moves are in UCI. The text ends with a blank line.

    The key of a comment is the ply that it follows, counted from 0. The tag Termination may hold one of
    Daydream's endings, such as "checkmate".
    """
    movetext = " ".join([*_numbered_moves(rules, moves, comments), result])
    return "\n".join([*_tag_lines(rules, result, tags), "", *_wrap(movetext), "", ""])


def _tag_lines(rules: Rules, result: str, tags: Mapping[str, str]) -> list[str]:
    """Return a line for each tag: first the seven that every game has, and then the rest by name."""
    header = {**tags, "Result": result}
    if "Termination" in tags:
        header |= _termination_tags(tags["Termination"], result)
    if not rules.is_standard_chess:
        header |= {"Variant": _VARIANT_TAGS.get(rules.name, rules.name), "SetUp": "1", "FEN": rules.start_fen}
    ordered = _REQUIRED_TAGS | {"Result": result} | dict(sorted(header.items()))
    return [f'[{name} "{_escape_tag_value(value)}"]' for name, value in ordered.items()]


def _termination_tags(ending: str, result: str) -> dict[str, str]:
    """Return the tags that say how a game ended.

    The standard allows few values for Termination. Any other goes in TerminationDetails, as in Cute Chess.
    """
    if ending.lower() in _STANDARD_TERMINATIONS:
        return {"Termination": ending.lower()}
    if result != "*":
        termination = "normal"
    elif ending == "engine_fault":
        termination = "emergency"
    else:
        termination = "unterminated"
    return {"Termination": termination, "TerminationDetails": ending}


def _numbered_moves(rules: Rules, moves: Sequence[str], comments: Mapping[int, str]) -> list[str]:
    """Return the moves in SAN with their numbers, and the comments between them."""
    first_number = int(rules.start_fen.split()[-1])
    words = []
    for ply, san in enumerate(to_san(rules, moves)):
        number = first_number + ply // 2
        if ply % 2 == 0:
            words.append(f"{number}.{_NO_BREAK_SPACE}{san}")
        elif ply - 1 in comments:
            words.append(f"{number}...{_NO_BREAK_SPACE}{san}")
        else:
            words.append(san)
        if ply in comments:
            words.append(_format_comment(comments[ply]))
    return words


def _on_one_line(text: str) -> str:
    """Replace each run of white space and control characters with one space."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _escape_tag_value(value: str) -> str:
    return _on_one_line(value).replace("\\", "\\\\").replace('"', '\\"')


def _format_comment(text: str) -> str:
    # PGN has no escape for a brace.
    inside = _on_one_line(text).replace("{", "(").replace("}", ")").strip()
    return "{" + _NO_BREAK_SPACE + inside + _NO_BREAK_SPACE + "}"


def _wrap(movetext: str) -> list[str]:
    """Break the movetext into lines of under 80 bytes."""
    lines: list[str] = []
    for word in movetext.split(" "):
        for part in _split_long_word(word):
            if lines and _byte_count(lines[-1]) + _byte_count(part) < _MAX_LINE_BYTES:
                lines[-1] += " " + part
            elif part[0] in "[%":
                # Readers take a line that starts with "[" for a tag, and skip one that starts with "%".
                lines.append(" " + part)
            else:
                lines.append(part)
    return [line.replace(_NO_BREAK_SPACE, " ") for line in lines]


def _split_long_word(word: str) -> list[str]:
    """Return the word in parts that each fit on a line. Only a comment can hold a word that does not."""
    if _byte_count(word) < _MAX_LINE_BYTES:
        return [word]
    length = _MAX_LINE_BYTES - 1 if word.isascii() else _MAX_LINE_BYTES // _MAX_BYTES_PER_CHARACTER
    return [word[start : start + length] for start in range(0, len(word), length)]


def _byte_count(text: str) -> int:
    return len(text.encode(errors="replace"))
