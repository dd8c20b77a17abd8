"""Derives the panel's two prompts from the user's own, so that they differ in nothing but the FEN."""

from daydream.model.outside.prompts import Prompter

_FEN_FIRST = "The moves below lead to this position, in FEN: {fen}\n\n"
_FEN_LAST = "\n\nThe current position in FEN is: {fen}"


def moves_alone_template(prompter: Prompter) -> str:
    """Return the template without the lines that show the position, or the default if no moves remain."""
    template = _without_lines(prompter.template, "{fen}", "{board}", "{legal_moves}")
    return template if "{moves}" in template else prompter.default_template


def with_fen_template(prompter: Prompter) -> str:
    """Return a template that gives the FEN, but neither a drawn board nor the legal moves.

    It is always `moves_alone_template` with further lines.
    """
    template = _without_lines(prompter.template, "{board}", "{legal_moves}")
    if "{fen}" in template and "{moves}" in _without_lines(template, "{fen}"):
        return template
    template = moves_alone_template(prompter)
    # A completion's prompt must end where the move begins.
    return template + _FEN_LAST if prompter.settings.chat else _FEN_FIRST + template


def _without_lines(template: str, *placeholders: str) -> str:
    lines = template.split("\n")
    return "\n".join(line for line in lines if not any(name in line for name in placeholders))
