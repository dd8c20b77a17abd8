"""balance.html: rule sets side by side, in a table for each player."""

import logging
import math
from pathlib import Path
from typing import Any

from daydream.balance.outcomes import Tally, compare, estimates
from daydream.balance.published import PUBLISHED, PUBLISHED_USE, PUBLISHED_VALUES, agreement
from daydream.balance.verdict import MOST_CAPPED, tally_in, verdict
from daydream.reports.drawing.glyphs import LETTER_HEIGHT
from daydream.reports.pages.balance_samples import sample_set
from daydream.reports.templates import render
from daydream.util.errors import DaydreamError
from daydream.util.files import damaged, read_json, reading, write_text

log = logging.getLogger(__name__)
_KINDS = ("engine", "alphabeta", "alphazero")
_COUNTS = ("games", "distinct_games", "white_wins", "draws", "black_wins", "capped")
Run = dict[str, Any]


def write_balance_page(files: list[Path], out: Path, outdated: dict[str, str] | None = None) -> None:
    """Write the page. The tiers in `outdated` are marked, each with its reason."""
    results = []
    damage = []
    for file in files:
        try:
            results.append(_read_result(file))
        except DaydreamError as error:
            log.warning("%s Until then, its tier is left out of the page.", error)
            damage.append(f"{file.parent.name} is left out. {error}")
    groups: dict[tuple[Any, ...], dict[str, Run]] = {}
    for result in results:
        for table in filter(None, (result, result["engine"], result.get("alphabeta"))):
            run: Run = {"warnings": []} | result | _with_ladder(table)
            groups.setdefault(_conditions(run), {}).setdefault(result["tier"], run)
    order = sorted(groups, key=lambda key: (_KINDS.index(key[0]), -len(groups[key])))
    samples = [sample_set(result) for result in results if "samples" in result]
    page = render(
        "balance/balance.html",
        tables=[_table(groups[key]) for key in order],
        damage=damage,
        outdated=outdated or {},
        most_capped=MOST_CAPPED,
        setup={"sets": [games for games, _ in samples]},
        armies=[glyphs for _, glyphs in samples],
        letter_height=LETTER_HEIGHT,
    )
    write_text(out, page)


def _read_result(file: Path) -> Run:
    result = read_json(file)
    with reading(file):
        if not result.keys() >= {"tier", "engine", "baseline"}:
            raise damaged(file)
        _conditions(result | _with_ladder(result))
    return result


def _with_ladder(table: Run) -> Run:
    """An older file has no ladder and no verdict, but its two budgets give both."""
    if "ladder" in table:
        return table
    ladder = [run | run["player"] for run in (table, table["higher_budget"]) if run]
    overall: Run = {count: sum(rung[count] for rung in ladder) for count in _COUNTS}
    overall["white_score"], overall["draw_rate"] = estimates(tally_in(overall))
    return table | {"ladder": ladder, "overall": overall, "verdict": verdict(overall, ladder)}


def _conditions(run: Run) -> tuple[Any, ...]:
    """Results meet in a table, and so in a comparison, only if they were played alike."""
    player = run["player"]
    keys = ("opening_margin", "book_positions", "book_nodes")[: 3 if player["kind"] == "engine" else 1]
    budgets = [rung["nodes"] for rung in run["ladder"]]
    return player["kind"], player["name"], *map(run["protocol"].get, keys), *budgets


def _table(runs: dict[str, Run]) -> dict[str, Any]:
    rows = [
        _row(run, runs.get(run["baseline"]) if run["baseline"] != name else None)
        for name, run in runs.items()
    ]
    values = [value for run in runs.values() for value in (run["piece_values"] or {}).items()]
    rungs = [rung for run in runs.values() for rung in run["ladder"]]
    furthest = max(abs(end - 0.5) for rung in rungs for end in rung["white_score"]["interval"])
    reach = math.ceil(10 * furthest) / 10
    most_draws = math.ceil(10 * max(rung["draw_rate"]["interval"][1] for rung in rungs)) / 10
    return {
        "player": rows[0]["player"],
        "protocol": rows[0]["protocol"],
        "budgets": [rung["nodes"] for rung in rows[0]["ladder"]],
        "rows": rows,
        "ticks": {"white_score": (0.5 - reach, 0.5, 0.5 + reach), "draw_rate": (0, most_draws)},
        "published": any(row["published"] for row in rows),
        "agreement": agreement({run["rules"]: tally_in(run["overall"]) for run in runs.values()}),
        "pieces": list(dict.fromkeys(name for name, _ in sorted(values, key=_worth))),
        "endings": list(dict.fromkeys(ending for run in runs.values() for ending in run["endings"])),
    }


def _worth(piece: tuple[str, Any]) -> float:
    return piece[1]["value"] if piece[1] else float("inf")


def _row(run: Run, baseline: Run | None) -> Run:
    overall = run["overall"]
    published = PUBLISHED.get(run["rules"])
    logs = [math.log(rung["nodes"]) for rung in run["ladder"]]
    return run | {
        "compared": baseline is not None,
        "measured": _outcomes(
            tally_in(overall), tally_in(baseline["overall"]) if baseline else None, overall["capped"]
        ),
        # Where each rung stands along a plot, from 0 to 1.
        "places": [(log - logs[0]) / (logs[-1] - logs[0]) if len(logs) > 1 else 0.5 for log in logs],
        "published": published
        and _outcomes(published, PUBLISHED.get(baseline["rules"]) if baseline else None),
        "published_use": PUBLISHED_USE.get(run["rules"]),
        "published_values": PUBLISHED_VALUES.get(run["rules"], {}),
    }


def _outcomes(tally: Tally, baseline: Tally | None, capped: int = 0) -> dict[str, Any]:
    score, draw_rate = estimates(tally)
    return {
        "tally": tally,
        "capped": capped,
        "score": score,
        "draw_rate": draw_rate,
        "odds": compare(tally, baseline) if baseline and sum(baseline) and sum(tally) else None,
    }
