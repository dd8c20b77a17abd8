"""Rewrites the tables of config/README.md from the settings' defaults and docstrings. `make docs` runs it.

The prose of that page is written by hand. Each generated table follows a comment such as
`<!-- generated: harness gate -->`, which names the sections that the table lists. The comment
`<!-- generated: families -->` stands before the table of the families' recipes.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from daydream.settings import Settings, Tier
from daydream.settings.base import USE_DEFAULT
from daydream.settings.families import TOKENIZER_BY_FAMILY, family_recipe
from daydream.settings.loading import TopLevelSettings
from daydream.util.files import write_text
from daydream.util.paths import SHIPPED

MANUAL = SHIPPED / "config" / "README.md"
_GENERATED_TABLE = re.compile(r"(?P<comment><!-- generated: (?P<sections>.+) -->\n\n)(\|.*\n)*")


class DocumentedSetting(NamedTuple):
    """A setting, as a row of the manual shows it."""

    key: str  # Its dotted name, such as "corpus.filter.bots".
    default: Any
    meaning: str


def all_settings() -> list[DocumentedSetting]:
    """Return the settings of the sections that hold for the whole build, and then those of a tier."""
    settings: list[DocumentedSetting] = []
    for name, field in TopLevelSettings.model_fields.items():
        if isinstance(field.default, Settings):
            settings += _settings_in(type(field.default), f"{name}.")
    return [*settings, *_settings_in(Tier, "")]


def with_current_tables(page: str) -> str:
    """Return the manual's text with each of its generated tables made anew."""
    settings = all_settings()

    def regenerate(match: re.Match[str]) -> str:
        sections = match["sections"].split()
        if sections == ["families"]:
            return match["comment"] + _family_table(settings)
        return match["comment"] + _settings_table(settings, sections)

    return _GENERATED_TABLE.sub(regenerate, page)


def _settings_in(section_type: type[Settings], prefix: str) -> Iterator[DocumentedSetting]:
    for name, field in section_type.model_fields.items():
        if isinstance(field.default, Settings):
            yield from _settings_in(type(field.default), f"{prefix}{name}.")
        elif field.description:
            yield DocumentedSetting(prefix + name, field.default, " ".join(field.description.split()))
        else:
            raise ValueError(f"{section_type.__name__}.{name} has no docstring. Give it one.")


def _settings_table(settings: list[DocumentedSetting], sections: list[str]) -> str:
    rows = [
        [f"`{setting.key}`", f"`{_as_yaml(setting.default)}`", setting.meaning]
        for setting in settings
        if setting.key.partition(".")[0] in sections
    ]
    return _markdown_table(["Key", "Default", "Meaning"], rows)


def _family_table(settings: list[DocumentedSetting]) -> str:
    """Return a table with a column for each family, and a row for each setting that a recipe sets."""
    recipes = [family_recipe(family) for family in TOKENIZER_BY_FAMILY]
    rows = []
    for setting in settings:
        section, _, name = setting.key.partition(".")
        if name and name in recipes[0].get(section, {}):  # Every recipe sets the same keys.
            row = [f"`{setting.key}`"]
            for recipe in recipes:
                value = recipe[section][name]
                row.append(f"`{_as_yaml(setting.default if value is USE_DEFAULT else value)}`")
            rows.append(row)
    return _markdown_table(["Setting", *(f"`{family}`" for family in TOKENIZER_BY_FAMILY)], rows)


def _markdown_table(headings: list[str], rows: list[list[str]]) -> str:
    heading_line, *row_lines = (f"| {' | '.join(cells)} |\n" for cells in [headings, *rows])
    return heading_line + "|---" * len(headings) + "|\n" + "".join(row_lines)


def _as_yaml(value: Any) -> str:
    """Write a value as a user would in the config."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    return str(value)


if __name__ == "__main__":
    write_text(MANUAL, with_current_tables(MANUAL.read_text(encoding="utf-8")))
