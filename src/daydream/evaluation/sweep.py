"""The sweep: the harness at each temperature and soft cap, and at like amounts of the two ways to dream."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from daydream.evaluation.harness import Played, legal_move_rate, play_games, sampling_of
from daydream.game.games import new_game
from daydream.model.dreamer import Dreamer
from daydream.near_misses.false_memories import imagined
from daydream.near_misses.reasons import REASONS, find_fault
from daydream.probes.belief import remembered
from daydream.settings import EngineSettings, HarnessSettings, SweepSettings
from daydream.util.parquet import read_rows, versioned, write_rows

_MEASURES = [
    pa.field("model", pa.string(), nullable=False),  # its hash
    pa.field("temperature", pa.float64(), nullable=False),
    pa.field("soft_cap", pa.float64()),  # null for none
    *(pa.field(name, pa.float64(), nullable=False) for name in ("legal_move_rate", "low", "high")),
    *(
        pa.field(name, pa.int64(), nullable=False)
        for name in ("games", "clean", "moves", "legal", "forced_moves", "near_misses", *REASONS)
    ),
]
SCHEMA = versioned(_MEASURES)
WAYS = versioned(
    [
        pa.field("way", pa.string(), nullable=False),
        pa.field("amount", pa.float64(), nullable=False),
        *_MEASURES,
        pa.field("legal_as_believed", pa.int64()),  # null for a model that cannot show its belief
    ]
)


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
    """Play one cell of the grid, and write its row. All cells share their seeds, which the gate does not."""
    cell = {"temperature": temperature, "soft_cap": None if cap == "none" else cap, "games": sweep.games}
    write_rows(
        out, [_play(Dreamer.open(model, engine), harness.model_dump() | cell, engine, threads)], SCHEMA
    )


def play_ways(
    model: Path,
    out: Path,
    amount: str,
    sweep: SweepSettings,
    harness: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    """A row for each way that the model can dream, at one amount."""
    dreamer = Dreamer.open(model, engine)
    protocol = harness.model_dump() | {"games": sweep.games}
    rows = [
        {"way": way, "amount": float(amount), **_play(dreamer, protocol | {way: amount}, engine, threads)}
        for way in dreamer.dream_modes
    ]
    write_rows(out, rows, WAYS)


def _play(dreamer: Dreamer, protocol: dict[str, Any], engine: EngineSettings, threads: int) -> dict[str, Any]:
    settings = HarnessSettings.model_validate(protocol)
    sampling = sampling_of(dreamer, settings)
    played = play_games(dreamer, settings, engine, threads, "sweep")
    rate = legal_move_rate(played)
    reasons, believed = _near_misses(dreamer, played)
    return {
        "model": dreamer.hash,
        "temperature": sampling.temperature,
        "soft_cap": sampling.soft_cap,
        "legal_move_rate": rate.rate,
        "low": rate.interval[0],
        "high": rate.interval[1],
        "games": len(played),
        "clean": sum(game.fault is None for game in played),
        "moves": rate.count,
        "legal": rate.right,
        "forced_moves": sum(turn.forced for game in played for turn in game.turns),
        "near_misses": reasons.total(),
        "legal_as_believed": believed if dreamer.has_beliefs else None,
    } | {reason: reasons[reason] for reason in REASONS}


def _near_misses(dreamer: Dreamer, games: Sequence[Played]) -> tuple[Counter[str], int]:
    """Their reasons, and how many are legal on the board that the dreamer believed in."""
    reasons = Counter[str]()
    believed = 0
    for played in games:
        game = new_game(dreamer.rules)
        beliefs = remembered(dreamer, played.moves) if dreamer.has_beliefs else []
        for turn in played.turns:
            game.extend(played.moves[len(game.moves) : turn.ply])
            for miss in (attempt for attempt in turn.attempts if not attempt.legal):
                reasons[find_fault(game, miss.move)[0]] += 1
                if beliefs:
                    believed += miss.move in imagined(game, miss.belief or beliefs[turn.ply].board).legal
    return reasons, believed


def gather_ways(parts: list[Path], out: Path) -> None:
    rows = [row for part in parts for row in read_rows(part)]
    write_rows(out, sorted(rows, key=lambda row: (row["way"], row["amount"])), WAYS)


def gather_cells(cells: list[Path], out: Path) -> None:
    rows = [row for cell in cells for row in read_rows(cell)]
    rows.sort(key=lambda row: (row["soft_cap"] or float("inf"), row["temperature"]))
    write_rows(out, rows, SCHEMA)
