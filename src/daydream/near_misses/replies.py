"""The part of a reply that holds its answer, as plain text.

Language models think aloud, mark their final answer in many ways, and dress it in Markdown or LaTeX. This
module takes all of that off. It knows no chess: `answers` finds the move in what is left.
"""

import re

_THOUGHT_TAG = r"(?:think|thinking|thought|thoughts|reasoning)"
# Some chat templates open the thoughts in the prompt, so a reply may have only the closing tag.
_THOUGHTS_END = re.compile(rf"</{_THOUGHT_TAG}>|\[/{_THOUGHT_TAG}]", re.I)
_THOUGHTS_START = re.compile(rf"<{_THOUGHT_TAG}>|\[{_THOUGHT_TAG}]", re.I)

_FINAL_ANSWER = re.compile(r"final[ _](?:answer|move)[*_\"' ]{0,5}(?:is\b[*_ ]{0,3}:?|[:=\n–—-])", re.I)
_MOVE_KEY = r"(?:(?:final|best|my|next|chosen)[ _]?)?(?:move|answer)(?:_?(?:san|uci))?"
# Each pattern's last group is the answer.
_WRAPPERS = [
    re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{[^{}]{0,80}\}){0,200})\}"),
    re.compile(rf"<({_MOVE_KEY}|san|uci)>(.{{0,400}}?)</\1>", re.I | re.S),
    re.compile(rf"""["'](?:{_MOVE_KEY}|san|uci)["']\s*:\s*["']([^"'\n]{{0,200}})["']""", re.I),
    re.compile(r"""make\\?_move[\s(:"'`*]{1,8}(?:move\s*=\s*["'])?([^\n"')]{1,200})""", re.I),
]
_LABEL = re.compile(
    rf"^[\W_]{{0,8}}(?:the )?(?:my )?{_MOVE_KEY}[*_ ]{{0,5}}(?::|is\b)[*_\s]{{0,8}}(.+)", re.I | re.M
)

_TAG = re.compile(
    rf"</?(?:{_MOVE_KEY}|san|uci|b|i|u|p|s|em|strong|code|pre|br|response|output|result)>|<\|\w{{1,20}}\|>",
    re.I,
)
_CODE_FENCE = re.compile(r"```(?:[A-Za-z]{3,12}\n)?")
_LATEX_FONT = re.compile(r"\\(?:text|math)\w{0,4}\{([^{}]{0,80})\}")  # It may hold only a piece's letter.
_FROM_AND_TO = re.compile(
    r"""["']from["']\s*:\s*["'](\w{2,3})["']\s*,\s*["']to["']\s*:\s*["'](\w{2,3})["']"""
    r"""(?:\s*,\s*["']promotion["']\s*:\s*["'](\w)["'])?"""
)
_LATEX_COMMAND = re.compile(r"\\(?:text\w{0,4}|math\w{0,4}|bf|boxed|fbox|displaystyle)\b|\\[()\[\],;! ]")
_MARKS = str.maketrans("", "", "*_`$\\\u200b\ufeff")


def answer_part(reply: str) -> str:
    """The answer that a reply marks as such, or else the whole reply. Thoughts are never part of it."""
    text = without_thoughts(reply)
    marked = marked_answer(text)
    return without_markup(text) if marked is None else marked


def without_thoughts(reply: str) -> str:
    """What follows the model's thoughts. Nothing does, if they were never closed."""
    return _THOUGHTS_START.split(_THOUGHTS_END.split(reply)[-1], maxsplit=1)[0]


def marked_answer(text: str) -> str | None:
    """The answer as plain text, or None if `text` marks none.

    Of several final answers the last counts, since a model may correct itself. Several answers in weaker
    marks are all returned, a line each.
    """
    for after in reversed(_FINAL_ANSWER.split(text)[1:]):
        if answer := _wrapped(after) or _first_line(after):
            return answer
    labelled = [line for after in _LABEL.findall(text) if (line := _first_line(after))]
    return _wrapped(text) or "\n".join(labelled) or None


def without_markup(text: str) -> str:
    """Without tags, Markdown and LaTeX."""
    plain = _CODE_FENCE.sub(" ", _TAG.sub(" ", text))
    plain = _FROM_AND_TO.sub(r"\1\2\3", _LATEX_FONT.sub(r"\1", plain))
    plain = _LATEX_COMMAND.sub(" ", plain.replace("\\times ", "x")).translate(_MARKS).strip()
    # A lone "*" is no emphasis. It is PGN's result for an unfinished game.
    return plain or ("*" if text.strip() == "*" else "")


def _wrapped(text: str) -> str:
    found = (match[pattern.groups] for pattern in _WRAPPERS for match in pattern.finditer(text))
    return "\n".join(filter(None, map(without_markup, found)))


def _first_line(text: str) -> str:
    lines = (line.strip() for line in without_markup(text).splitlines())
    return next((line for line in lines if any(map(str.isalnum, line))), "")
