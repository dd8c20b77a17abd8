"""Extracts the part of a language model's reply that holds its answer, as plain text.

Language models think aloud, mark their final answer in many ways, and dress it in Markdown or LaTeX. This
module takes all of that off. It knows no chess: `answers.py` finds the move in what is left.
"""

import re

# The tags around a model's thoughts: "<think>" and "</think>", or "[THINK]" and "[/THINK]".
_THOUGHT_TAG_NAME = r"(?:think|thinking|thought|thoughts|reasoning)"
_THOUGHTS_START = re.compile(rf"<{_THOUGHT_TAG_NAME}>|\[{_THOUGHT_TAG_NAME}]", re.I)
_THOUGHTS_END = re.compile(rf"</{_THOUGHT_TAG_NAME}>|\[/{_THOUGHT_TAG_NAME}]", re.I)

# The words that announce a final answer: "Final answer:", "**Final move** is".
_FINAL_ANSWER = re.compile(r"final[ _](?:answer|move)[*_\"' ]{0,5}(?:is\b[*_ ]{0,3}:?|[:=\n–—-])", re.I)
# What a tag, a JSON key or a label may call the answer: "move", "best_move", "final answer", "move_uci".
_ANSWER_NAME = r"(?:(?:final|best|my|next|chosen)[ _]?)?(?:move|answer)(?:_?(?:san|uci))?"
# The markup that encloses an answer.
_WRAPPERS = [
    # A LaTeX box, with up to one more level of braces: \boxed{Nf3}, \boxed{\text{Nf3}}
    re.compile(r"\\(?:boxed|fbox)\s*\{(?P<answer>(?:[^{}]|\{[^{}]{0,80}\}){0,200})\}"),
    # A pair of tags: <move>Nf3</move>
    re.compile(rf"<(?P<tag>{_ANSWER_NAME}|san|uci)>(?P<answer>.{{0,400}}?)</(?P=tag)>", re.I | re.S),
    # A JSON field: "move": "Nf3"
    re.compile(rf"""["'](?:{_ANSWER_NAME}|san|uci)["']\s*:\s*["'](?P<answer>[^"'\n]{{0,200}})["']""", re.I),
    # A command or a tool call: make_move g1f3, make_move(move="g1f3")
    re.compile(r"""make\\?_move[\s(:"'`*]{1,8}(?:move\s*=\s*["'])?(?P<answer>[^\n"')]{1,200})""", re.I),
]
# A line that starts with a label, and the text after the label: "My move: Nf3", "**The best move** is Nf3".
_LABELLED_LINE = re.compile(
    rf"^[\W_]{{0,8}}(?:the )?(?:my )?{_ANSWER_NAME}[*_ ]{{0,5}}(?::|is\b)[*_\s]{{0,8}}(.+)", re.I | re.M
)

# A tag that is markup, or a special token: "<b>", "</move>", "<|im_end|>". "<Nf3>" is left alone.
_MARKUP_TAG = re.compile(
    rf"</?(?:{_ANSWER_NAME}|san|uci|b|i|u|p|s|em|strong|code|pre|br|response|output|result)>"
    r"|<\|\w{1,20}\|>",
    re.I,
)
# Either end of a Markdown code block, with the name of its language: "```", "```json".
_CODE_FENCE = re.compile(r"```(?:[A-Za-z]{3,12}\n)?")
# A LaTeX font command and its content: \text{Nf3}, \mathrm{N}
_LATEX_FONT = re.compile(r"\\(?:text|math)\w{0,4}\{([^{}]{0,80})\}")
# Any other LaTeX for fonts, boxes, spacing or mathematics: \bf \displaystyle \( \] \,
_LATEX_COMMAND = re.compile(r"\\(?:text\w{0,4}|math\w{0,4}|bf|boxed|fbox|displaystyle)\b|\\[()\[\],;! ]")
# A move as JSON fields, of which the last is optional: "from": "e7", "to": "e8", "promotion": "q"
_JSON_FROM_TO = re.compile(
    r"""["']from["']\s*:\s*["'](\w{2,3})["']\s*,\s*["']to["']\s*:\s*["'](\w{2,3})["']"""
    r"""(?:\s*,\s*["']promotion["']\s*:\s*["'](\w)["'])?"""
)
# The last two of these characters are a zero-width space and a byte order mark.
_DELETE_MARKUP_CHARACTERS = str.maketrans("", "", "*_`$\\\u200b\ufeff")


def extract_answer_text(reply: str) -> str:
    """Return the answer that a reply marks as such, or else the whole reply, without thoughts or markup."""
    text = strip_thoughts(reply)
    return find_marked_answer(text) or _strip_markup(text)


def strip_thoughts(reply: str) -> str:
    """Return what follows the model's thoughts. Thoughts that are never closed last to the end."""
    # Some chat templates open the thoughts in the prompt, so a reply may have only the closing tag.
    after_thoughts = _THOUGHTS_END.split(reply)[-1]
    return _THOUGHTS_START.split(after_thoughts, maxsplit=1)[0]


def find_marked_answer(text: str) -> str | None:
    """Return what a text marks as its answer, without markup, or None if it marks nothing.

    The strongest mark is "Final answer:", and of several the last counts, since a model may correct itself.
    Next come wrappers such as <move>…</move>, and then labels such as "My move:". If there are several of
    those, all their answers are returned, one on each line.
    """
    texts_after_marks = _FINAL_ANSWER.split(text)[1:]
    for after_mark in reversed(texts_after_marks):
        if answer := _wrapped_answers(after_mark) or _first_line_with_text(after_mark):
            return answer
    return _wrapped_answers(text) or _labelled_answers(text) or None


def _strip_markup(text: str) -> str:
    """Remove tags, Markdown and LaTeX, and rewrite a move that is given as JSON fields in UCI."""
    # A lone "*" is not emphasis, but PGN's result for an unfinished game.
    if text.strip() == "*":
        return "*"
    text = _MARKUP_TAG.sub(" ", text)
    text = _CODE_FENCE.sub(" ", text)
    # No space takes the place of a font command, which may hold only a part of a move: \mathrm{N}f3.
    text = _LATEX_FONT.sub(r"\1", text)
    text = _JSON_FROM_TO.sub(r"\1\2\3", text)
    text = text.replace("\\times ", "x")
    text = _LATEX_COMMAND.sub(" ", text)
    return text.translate(_DELETE_MARKUP_CHARACTERS).strip()


def _wrapped_answers(text: str) -> str:
    """Return the content of every wrapper in a text, one on each line."""
    answers = []
    for wrapper in _WRAPPERS:
        answers += [_strip_markup(match["answer"]) for match in wrapper.finditer(text)]
    return "\n".join(filter(None, answers))


def _labelled_answers(text: str) -> str:
    """Return what follows every label in a text, one on each line."""
    answers = [_first_line_with_text(after_label) for after_label in _LABELLED_LINE.findall(text)]
    return "\n".join(filter(None, answers))


def _first_line_with_text(text: str) -> str:
    """Return the first line that has a letter or a digit once its markup is gone, or "" if none has."""
    for line in _strip_markup(text).splitlines():
        if any(character.isalnum() for character in line):
            return line.strip()
    return ""
