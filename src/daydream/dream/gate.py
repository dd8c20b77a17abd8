"""The gate: clean games and the first-try legal rate, against thresholds. Wins play no part."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from daydream._files import read_json, write_json
from daydream._tables import read_rows
from daydream.dream.rates import BAND, rate_with_interval
from daydream.settings import GateSettings


def judge(
    tier: str, games_file: Path, attempts_file: Path, harness_file: Path, out: Path, settings: GateSettings
) -> str:
    """Write gate.json, whether it passes or not, and return the verdict."""
    games, attempts = read_rows(games_file), read_rows(attempts_file)
    firsts = [row for row in attempts if row["attempt"] == 1]
    legal, moves = (
        Counter(row["game"] for row in firsts if row["legal"]),
        Counter(row["game"] for row in firsts),
    )
    rate = rate_with_interval(
        [legal[game["game"]] for game in games], [moves[game["game"]] for game in games]
    )
    clean = sum(game["fault"] is None for game in games)
    gate = {
        "tier": tier,
        "passed": clean / len(games) >= settings.clean_completion
        and rate["rate"] >= settings.legal_move_rate,
        "clean_completion": {
            "clean": clean,
            "games": len(games),
            "rate": clean / len(games),
            "required": settings.clean_completion,
        },
        "legal_move_rate": rate | {"required": settings.legal_move_rate},
        "by_ply": _by_ply(firsts),
        "forced_moves": sum(len(game["forced_plies"]) for game in games),
        "endings": dict(Counter(game["ending"] for game in games).most_common()),
        "faults": [{"game": game["game"], "cause": game["fault"]} for game in games if game["fault"]],
        **read_json(harness_file),
    }
    write_json(out, gate)
    return verdict(gate)


def _by_ply(firsts: Sequence[dict[str, Any]]) -> list[dict[str, int]]:
    moves = Counter(row["ply"] // BAND for row in firsts)
    legal = Counter(row["ply"] // BAND for row in firsts if row["legal"])
    return [
        {"from": band * BAND, "to": (band + 1) * BAND - 1, "legal": legal[band], "moves": moves[band]}
        for band in sorted(moves)
    ]


def verdict(gate: dict[str, Any]) -> str:
    """A game stays clean through a forced move, so the two counts stand together."""
    clean = gate["clean_completion"]
    legal = gate["legal_move_rate"]
    low, high = legal["interval"]
    forced = f"{gate['forced_moves']:,} forced {'move' if gate['forced_moves'] == 1 else 'moves'}"
    kind = (
        f" It is a {gate['dreamer']['kind']}." if "dreamer" in gate else ""
    )  # an older gate.json does not say
    return (
        f"{gate['tier']} {'PASSED' if gate['passed'] else 'FAILED'} its gate: "
        f"{clean['clean']}/{clean['games']} games clean (needs {clean['required']:.0%}) with {forced}, "
        f"{legal['rate']:.1%} legal on the first try "
        f"(95% interval {low:.1%}–{high:.1%}, needs {legal['required']:.1%}).{kind}"
    )
