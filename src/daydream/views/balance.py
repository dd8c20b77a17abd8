"""balance.html: rule sets side by side, in a table for each player."""

from pathlib import Path
from typing import Any

from daydream._files import read_json, write_text
from daydream.balance.outcomes import Tally, compare, estimates
from daydream.balance.summary import MOST_CAPPED
from daydream.views.templates import render

# AlphaZero against itself at a second a move, by rule set, from Tomašev, Paquet, Hassabis and Kramnik.
PUBLISHED = {
    "chess": Tally(772, 8820, 409), "no-castling": Tally(1110, 8441, 449),
    "no-castling-10": Tally(604, 9002, 394), "pawn-one-square": Tally(709, 8891, 400),
    "stalemate-win": Tally(1000, 8606, 394), "torpedo": Tally(2086, 7191, 723),
    "semi-torpedo": Tally(1306, 8103, 591), "pawn-back": Tally(532, 9160, 308),
    "pawn-sideways": Tally(872, 8815, 313), "self-capture": Tally(871, 8783, 346),
}  # fmt: skip
PUBLISHED_USE = {"torpedo": (0.94, 0.024), "pawn-sideways": (0.996, 0.114), "self-capture": (0.525, 0.007)}
PUBLISHED_VALUES = {"chess": {"knight": 3.05, "bishop": 3.33, "rook": 5.63, "queen": 9.5}}
_KINDS = ("alphabeta", "engine", "alphazero")
Run = dict[str, Any]


def write_balance_page(files: list[Path], out: Path) -> None:
    # Results meet in a table, and so in a comparison, only if one player made them on one budget.
    groups: dict[tuple[int, str, int, int], dict[str, Run]] = {}
    for tier in map(read_json, files):
        for run in filter(None, (tier, tier["engine"])):
            player = run["player"]
            key = (
                _KINDS.index(player["kind"]),
                player["name"],
                player["nodes"],
                tier["protocol"]["opening_margin"],
            )
            groups.setdefault(key, {}).setdefault(tier["tier"], tier | run)
    tables = [_table(groups[key]) for key in sorted(groups, key=lambda key: (key[0], -len(groups[key])))]
    write_text(out, render("balance.html", tables=tables, most_capped=MOST_CAPPED))


def _table(runs: dict[str, Run]) -> dict[str, Any]:
    rows = [
        _row(run, runs.get(run["baseline"]) if run["baseline"] != name else None)
        for name, run in runs.items()
    ]
    values = [value for run in runs.values() for value in (run["piece_values"] or {}).items()]
    return {
        "player": rows[0]["player"],
        "margin": rows[0]["protocol"]["opening_margin"],
        "rows": rows,
        "published": any(row["published"] for row in rows),
        "pieces": list(dict.fromkeys(name for name, _ in sorted(values, key=_worth))),
        "endings": list(dict.fromkeys(ending for run in runs.values() for ending in run["endings"])),
    }


def _worth(piece: tuple[str, Any]) -> float:
    return piece[1]["value"] if piece[1] else float("inf")


def _row(run: Run, baseline: Run | None) -> Run:
    published = PUBLISHED.get(run["rules"])
    return run | {
        "compared": baseline is not None,
        "low": _measured(run, baseline),
        "high": _measured(run["higher_budget"], baseline and baseline["higher_budget"]),
        "published": published
        and _outcomes(published, PUBLISHED.get(baseline["rules"]) if baseline else None),
        "published_use": PUBLISHED_USE.get(run["rules"]),
        "published_values": PUBLISHED_VALUES.get(run["rules"], {}),
    }


def _tally(run: Run) -> Tally:
    return Tally(run["white_wins"], run["draws"], run["black_wins"])


def _measured(run: Run | None, baseline: Run | None) -> dict[str, Any] | None:
    return run and _outcomes(_tally(run), _tally(baseline) if baseline else None, run["capped"])


def _outcomes(tally: Tally, baseline: Tally | None, capped: int = 0) -> dict[str, Any]:
    score, draw_rate = estimates(tally)
    return {
        "tally": tally,
        "capped": capped,
        "score": score,
        "draw_rate": draw_rate,
        "odds": compare(tally, baseline) if baseline and sum(baseline) and sum(tally) else None,
    }
