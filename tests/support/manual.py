"""Reads the pages of the manual, and runs the examples in them."""

import doctest
import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "config" / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
]


class Block(NamedTuple):
    """A fenced block of code, with the paragraph that introduces it."""

    introduction: str
    language: str
    text: str

    @property
    def file_name(self):
        """The file that the introduction says the block is saved in."""
        return re.findall(r"`([\w/]+\.\w+)`", self.introduction)[-1]

    @property
    def arguments(self):
        """The arguments of the `daydream` command on a console block's first line."""
        prompt, program, *arguments = shlex.split(self.text.partition("\n")[0])
        assert (prompt, program) == ("$", "daydream")
        return arguments

    @property
    def output(self):
        return self.text.partition("\n")[2]


def blocks_in(page_text):
    return [
        Block(page_text[: match.start()].rstrip().rpartition("\n\n")[2], *match.groups())
        for match in re.finditer(r"^```(\w*)\n(.*?)^```$", page_text, re.DOTALL | re.MULTILINE)
    ]


def run_python_session(block, names):
    """Type a `pycon` block into Python, and check each answer. `names` carries variables between blocks."""
    session = doctest.DocTestParser().get_doctest(block.text, names, "the manual", None, 0)
    failures = []
    results = doctest.DocTestRunner().run(session, out=failures.append, clear_globs=False)
    assert results.attempted and not results.failed, "".join(failures)
    names.update(session.globs)


def assert_output_matches(shown, actual):
    """Check a command's output against the manual's, in which … stands for any text."""
    pattern = ".*".join(map(re.escape, re.split("…\n?", shown)))
    assert re.fullmatch(pattern, actual, re.DOTALL), f"The manual shows:\n{shown}\nThe output is:\n{actual}"
