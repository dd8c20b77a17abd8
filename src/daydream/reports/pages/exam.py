"""exam.html: the exam's figures, and the shortest games that break the dreamer."""

from pathlib import Path
from typing import Any

from daydream.game.rules import Rules
from daydream.model.description import sentence
from daydream.near_misses.answers import Written
from daydream.reports.pages.cases import case
from daydream.reports.scenes import Scene
from daydream.reports.templates import render_stage
from daydream.results.exam_figures import figures
from daydream.results.gate import changes_in_words
from daydream.util.files import read_json, write_text

ADVERSARIES = {"strongest": "The strongest adversary", "random": "A random mover"}


def write_exam_page(exam: Path, rules: Rules, out: Path) -> None:
    sat = read_json(exam)
    groups = []
    for name, label in ADVERSARIES.items():
        attack = sat["adversaries"][name]
        if cases := [
            _case(rules, game, sat["protocol"].get("notation")) for game in attack.get("shortest", [])
        ]:
            survived = attack["survived"]
            note = f"broke it in {survived['count'] - survived['right']} of {survived['count']} games"
            groups.append({"label": label, "note": note, "colour": "lucid", "cases": cases})
    about = sentence(sat["dreamer"])
    if changes := sat["protocol"].get("request_changes"):
        about += f" {changes_in_words(changes)}"
    page = render_stage(
        "cases/exam.html", sat["tier"], rules, about, {"groups": groups}, exam=sat, rows=figures(sat)
    )
    write_text(out, page)


def _case(rules: Rules, game: dict[str, Any], notation: str | None) -> Scene:
    written = Written(game["attempt"], notation != "uci") if notation else None
    return case(rules, game["moves"], game["attempt"], written, f"It breaks after {len(game['moves'])} plies")
