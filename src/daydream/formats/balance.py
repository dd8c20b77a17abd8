"""The balance.json of the first release.

That release played each player at two search budgets at most. It stored the figures of the lower budget at
the top level, and those of the higher under `higher_budget`. It had no `ladder`, `overall` or `verdict`, no
`warnings`, no `alphabeta` and no `samples`. The second release kept the format number 1, so a file of the
first is known by its lack of a ladder.
"""

from collections.abc import Callable
from typing import Any

StoredObject = dict[str, Any]
# Given the results at each budget, it returns the keys `verdict`, `overall` and `ladder`. The caller passes
# it in, because it needs the statistics in `daydream.results`, which this package may not import.
JudgeLadder = Callable[[list[StoredObject]], StoredObject]


def upgrade_balance(content: StoredObject, judge_ladder: JudgeLadder) -> StoredObject:
    """Give a file of the first release every key that today's has, except `samples`."""
    if "ladder" in content:
        return content
    main = _with_ladder(content, judge_ladder)
    upgraded: StoredObject = main | {"warnings": [], "alphabeta": None}
    if content["engine"]:
        upgraded["engine"] = _with_ladder(content["engine"], judge_ladder)
    # Today the main player's figures also stand under the name of its kind.
    main_kind = content["player"]["kind"]
    if main_kind in ("engine", "alphabeta"):
        upgraded[main_kind] = main
    return upgraded


def _with_ladder(figures: StoredObject, judge_ladder: JudgeLadder) -> StoredObject:
    """Make a ladder of one player's two budgets."""
    budgets = [figures]
    if figures["higher_budget"]:
        budgets.append(figures["higher_budget"])
    # A rung holds `nodes` and `median_depth` itself, where a budget's figures hold them under `player`.
    ladder = [budget | budget["player"] for budget in budgets]
    return figures | judge_ladder(ladder)
