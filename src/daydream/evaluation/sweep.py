"""The sweep: it plays the harness's games under many sampling settings, and counts the near-misses.

It makes two tables. sweep.parquet has a row for each *cell*, which is a temperature with a soft cap.
ways.parquet has a row for each *dream mode* (forgetting or dreaminess) at each of several amounts. Each cell
and each amount is a job of its own. All of them play with the same seeds, which differ from the gate's.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from daydream.evaluation.harness import HarnessGame, legal_move_rate, play_games, sampling_of
from daydream.game.games import new_game
from daydream.model.dreamer import Dreamer
from daydream.near_misses.false_memories import game_on_believed_board
from daydream.near_misses.reasons import REASONS, find_fault
from daydream.probes.belief import beliefs_in_memory
from daydream.settings import EngineSettings, HarnessSettings, SweepSettings
from daydream.util.parquet import read_rows, versioned, write_rows

_RATE_COLUMNS = ("legal_move_rate", "low", "high")  # The last two are the ends of the rate's 95% interval.
_COUNT_COLUMNS = ("games", "clean", "moves", "legal", "forced_moves", "near_misses", *REASONS)
_SHARED_COLUMNS = [
    pa.field("model", pa.string(), nullable=False),  # It holds the hash of the model's weights.
    pa.field("temperature", pa.float64(), nullable=False),
    pa.field("soft_cap", pa.float64()),  # It is null for no cap.
    *(pa.field(name, pa.float64(), nullable=False) for name in _RATE_COLUMNS),
    *(pa.field(name, pa.int64(), nullable=False) for name in _COUNT_COLUMNS),
]
CELLS_SCHEMA = versioned(_SHARED_COLUMNS)
DREAM_MODES_SCHEMA = versioned(
    [
        pa.field("way", pa.string(), nullable=False),  # It names the dream mode.
        pa.field("amount", pa.float64(), nullable=False),
        *_SHARED_COLUMNS,
        pa.field("legal_as_believed", pa.int64()),  # It is null for a model whose belief cannot be read.
    ]
)


class _NearMissCounts(NamedTuple):
    """The near-misses of some games, counted in two ways."""

    by_reason: Counter[str]
    legal_as_believed: int  # The number that are legal on the board that the dreamer believed in.


def play_cell(
    model: Path,
    out: Path,
    temperature: str,
    cap: str,
    sweep: SweepSettings,
    harness: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    """Play the games of one cell, and write its row to `out`.

    `temperature` and the soft `cap` come from the name of that file, and so are text. The cap may be "none".
    """
    dreamer = Dreamer.open(model, engine)
    soft_cap = None if cap == "none" else cap
    settings = _with_changes(harness, games=sweep.games, temperature=temperature, soft_cap=soft_cap)
    write_rows(out, [_play_and_count(dreamer, settings, engine, threads)], CELLS_SCHEMA)


def play_dream_modes(
    model: Path,
    out: Path,
    amount: str,
    sweep: SweepSettings,
    harness: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    """Play games in each dream mode that the model has, all at one amount, and write their rows to `out`.

    `amount` comes from the name of that file, and so is text.
    """
    dreamer = Dreamer.open(model, engine)
    rows = []
    for mode in dreamer.dream_modes:
        settings = _with_changes(harness, games=sweep.games, **{mode: amount})
        counts = _play_and_count(dreamer, settings, engine, threads)
        rows.append({"way": mode, "amount": float(amount), **counts})
    write_rows(out, rows, DREAM_MODES_SCHEMA)


def gather_cells(cells: list[Path], out: Path) -> None:
    """Join the cells' files into sweep.parquet, sorted by soft cap and then by temperature."""
    rows = [row for cell in cells for row in read_rows(cell)]
    rows.sort(key=lambda row: (row["soft_cap"] or float("inf"), row["temperature"]))
    write_rows(out, rows, CELLS_SCHEMA)


def gather_dream_modes(parts: list[Path], out: Path) -> None:
    """Join the amounts' files into ways.parquet, sorted by dream mode and then by amount."""
    rows = [row for part in parts for row in read_rows(part)]
    rows.sort(key=lambda row: (row["way"], row["amount"]))
    write_rows(out, rows, DREAM_MODES_SCHEMA)


def _with_changes(settings: HarnessSettings, **changes: object) -> HarnessSettings:
    """Return a changed copy of the settings. Unlike `model_copy`, this converts text to numbers."""
    return HarnessSettings.model_validate(settings.model_dump() | changes)


def _play_and_count(
    dreamer: Dreamer, settings: HarnessSettings, engine: EngineSettings, threads: int
) -> dict[str, object]:
    """Play the harness's games, and return their figures under the names of the tables' columns."""
    sampling = sampling_of(dreamer, settings)
    games = play_games(dreamer, settings, engine, threads, "sweep")
    legal = legal_move_rate(games)
    low, high = legal.interval
    near_misses = _count_near_misses(dreamer, games)
    return {
        "model": dreamer.hash,
        "temperature": sampling.temperature,
        "soft_cap": sampling.soft_cap,
        "legal_move_rate": legal.rate,
        "low": low,
        "high": high,
        "games": len(games),
        "clean": sum(game.fault is None for game in games),
        "moves": legal.count,
        "legal": legal.right,
        "forced_moves": sum(turn.forced for game in games for turn in game.turns),
        "near_misses": near_misses.by_reason.total(),
        **{reason: near_misses.by_reason[reason] for reason in REASONS},
        "legal_as_believed": near_misses.legal_as_believed if dreamer.has_beliefs else None,
    }


def _count_near_misses(dreamer: Dreamer, games: Sequence[HarnessGame]) -> _NearMissCounts:
    by_reason = Counter[str]()
    legal_as_believed = 0
    for played in games:
        game = new_game(dreamer.rules)
        beliefs = beliefs_in_memory(dreamer, played.moves) if dreamer.has_beliefs else []
        for turn in played.turns:
            game.extend(played.moves[len(game.moves) : turn.ply])
            for attempt in turn.attempts:
                if attempt.legal:
                    continue
                reason, _ = find_fault(game, attempt.move)
                by_reason[reason] += 1
                if beliefs:
                    # Under forgetting, each attempt has a belief of its own.
                    board = attempt.belief or beliefs[turn.ply].board
                    legal_as_believed += attempt.move in game_on_believed_board(game, board).legal
    return _NearMissCounts(by_reason, legal_as_believed)
