"""report.html: the built tiers side by side."""

import base64
import logging
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from daydream.game.movegen.situations import RULES
from daydream.game.rules import Rules
from daydream.model.description import GPT, MODEL_FORMAT, OUTSIDE_FILE, describe_folder, sentence
from daydream.probes.emergence import WHOLE, groups
from daydream.reports.drawing.palette import ALL_REASON_COLOURS, reason_label
from daydream.reports.plots.emergence import draw
from daydream.reports.templates import render
from daydream.results.exam_figures import figures
from daydream.results.gate import Gate
from daydream.results.provenance import provenance_of
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json_if_there, sha256, write_text
from daydream.util.parquet import read_rows

log = logging.getLogger(__name__)
# First-try legal moves and all moves, in 30 games that all ended cleanly, from Romello Goodman's report.
PUBLISHED = {"gardner": (121, 309), "chess": (258, 731), "grand-12x10": (230, 627)}


def write_report(
    tiers: list[Path], out: Path, members: Collection[str] = (), outdated: dict[str, str] | None = None
) -> None:
    """Write the report. The tiers in `outdated` are marked, each with its reason.

    The `members` of grids are many, so they come last, and are drawn only if there is nothing else.
    """
    described = []
    mixed = []
    damage = []
    for folder in tiers:
        try:
            if _of_one_model(folder):
                groups([folder])  # It is read here too, so that damage to a study costs only this tier.
                described.append(_describe(folder, out.parent))
            else:
                mixed.append(folder.name)
        except DaydreamError as error:
            log.warning("%s Until then, %s is left out of the report.", error, folder.name)
            damage.append(f"{folder.name} is left out. {error}")
    described.sort(key=lambda tier: (tier["name"] in members, tier["grid"].squares))
    drawn = [tier for tier in described if tier["name"] not in members] or described
    found = {reason for tier in drawn for reason in tier["reasons"]}
    labels = {reason: reason_label(reason) for reason in ALL_REASON_COLOURS if reason in found}
    plies = max((band["to"] + 1 for tier in drawn for band in tier["bands"]), default=1)
    examined = [
        key.split(".")[1] for tier in described for key in tier["exam"] if key.startswith("rule_by_rule.")
    ]
    shown = {tier["name"] for tier in described}
    studies = _studies([folder for folder in tiers if folder.name in shown])
    page = render(
        "report/report.html",
        tiers=described,
        drawn=drawn,
        labels=labels,
        plies=plies,
        mixed=mixed,
        damage=damage,
        outdated={name: reason for name, reason in (outdated or {}).items() if name in shown},
        rules_examined=sorted(set(examined), key=RULES.index),
        **studies,
    )
    write_text(out, page)


def _studies(folders: list[Path]) -> dict[str, Any]:
    found = groups(folders)
    gpts = [group for group in found if group.kind == GPT]
    return {
        "gpts": gpts,
        "edited": sorted((group for group in found if group.edited), key=lambda group: group.kind != GPT),
        "whole": WHOLE,
        "emergence_plot": base64.b64encode(draw(gpts)).decode() if gpts else None,
    }


def _of_one_model(folder: Path) -> bool:
    """Whether the gate, the attempts and the model belong together. A build may have stopped between them."""
    gate = Gate.read(folder / "gate.json").to_dict()
    harness = read_json_if_there(folder / "harness.json")
    model = read_json_if_there(folder / "model" / "model.json", MODEL_FORMAT)
    model = model or read_json_if_there(folder / "model" / OUTSIDE_FILE)
    return (
        (folder / "attempts.parquet").is_file()
        and bool(harness)
        and all(gate.get(name) == value for name, value in harness.items())
        and model.get("sha256", gate["model_sha256"]) == gate["model_sha256"]
        and read_json_if_there(folder / "rules.json").get("definition", {}).get("name") == gate["rules"]
    )


def _model_behind(result: Path) -> str | None:
    made = provenance_of(result)
    return made.inputs["model"][0] if made else None


def _describe(folder: Path, beside: Path) -> dict[str, Any]:
    rules, gate = Rules.read(folder / "rules.json"), Gate.read(folder / "gate.json").to_dict()
    dreamer = gate.get("dreamer") or describe_folder(folder / "model")
    misses = [row for row in read_rows(folder / "attempts.parquet") if not row["legal"]]
    moves = [move for row in misses if (move := rules.grid.parse(row["move"]))]
    # What an earlier model left behind is passed over.
    probe = read_json_if_there(folder / "probe.json")
    rating = read_json_if_there(folder / "rating.json")
    exam = read_json_if_there(folder / "exam.json")
    examined = exam.get("model_sha256") == gate["model_sha256"]
    page = folder / "dream.html"
    drawn = _model_behind(page) == _model_behind(folder / "attempts.parquet")
    return {
        "name": folder.name,
        "rules": rules.name,
        "grid": rules.grid,
        "gate": gate,
        "kind": dreamer["kind"],
        "about": sentence(dreamer),
        # The reference is a GPT, and no match for a model that was taught the board.
        "published": PUBLISHED.get(rules.name) if dreamer["kind"] == GPT else None,
        "bands": [band for band in gate["by_ply"] if band["moves"]],
        "misses": len(misses),
        "reasons": Counter(row["reason"] for row in misses),
        "origins": Counter(move.origin for move in moves),
        "targets": Counter(move.target for move in moves),
        "probe": probe if probe.get("model") == gate["model_sha256"] else None,
        "rating": rating if rating.get("model_sha256") == gate["model_sha256"] else None,
        "page": _link(page, beside) if drawn else None,
        "exam": {row.key: row.figure for row in figures(exam)} if examined else {},
        "exam_page": _link(folder / "exam.html", beside) if examined and _draws_its_exam(folder) else None,
    }


def _draws_its_exam(folder: Path) -> bool:
    made = provenance_of(folder / "exam.html")
    return not made or made.inputs["exam"][0] == sha256(folder / "exam.json")


def _link(page: Path, beside: Path) -> str | None:
    folder = page.parent.resolve()
    reachable = page.is_file() and folder.is_relative_to(beside.resolve())
    return (folder.relative_to(beside.resolve()) / page.name).as_posix() if reachable else None
