"""Writing a game as PGN."""

import re
from collections.abc import Mapping, Sequence

from daydream.game.rules import Rules
from daydream.game.san import to_san

_ROSTER = {"Event": "?", "Site": "?", "Date": "????.??.??", "Round": "?", "White": "?", "Black": "?"}
_WIDTH = 79


def write_game(
    rules: Rules,
    moves: Sequence[str],
    result: str,
    tags: Mapping[str, str],
    comments: Mapping[int, str] = {},
) -> str:
    """One game, ending in a blank line. A comment's key is the ply that it follows, from 0."""
    header = {**_ROSTER, "Result": result, **tags} | {"Result": result}
    if not rules.is_standard_chess:
        header |= {"Variant": rules.name, "SetUp": "1", "FEN": rules.start_fen}
    words = []
    for ply, san in enumerate(to_san(rules, moves)):
        number = f"{ply // 2 + 1}. " if ply % 2 == 0 else f"{ply // 2 + 1}... " if ply - 1 in comments else ""
        words.append(number + san)
        if ply in comments:
            words.append(_comment(comments[ply]))
    lines = [f'[{name} "{_escape(value)}"]' for name, value in header.items()]
    return "\n".join([*lines, "", *_wrap([*words, result]), "", ""])


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _escape(value: str) -> str:
    return _one_line(value).replace("\\", "\\\\").replace('"', '\\"')


def _comment(text: str) -> str:
    # PGN has no escape for a brace.
    return "{ " + _one_line(text).replace("{", "(").replace("}", ")") + " }"


def _wrap(words: list[str]) -> list[str]:
    """A comment is never broken, as readers take a line that starts with "[" or "%" for something else."""
    lines = words[:1]
    for word in words[1:]:
        if len(lines[-1]) + len(word) < _WIDTH:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines
