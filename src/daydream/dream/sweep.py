"""The dreaminess sweep: the harness at each temperature and soft cap."""

from collections import Counter
from pathlib import Path

import pyarrow as pa

from daydream._tables import read_rows, versioned, write_rows
from daydream.dream.faults import find_fault
from daydream.dream.harness import Played, legal_move_rate, play_games
from daydream.dream.reasons import REASONS
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.model.dreamer import Dreamer
from daydream.settings import EngineSettings, HarnessSettings, SweepSettings

SCHEMA = versioned(
    [
        pa.field("model", pa.string(), nullable=False),  # its hash
        pa.field("temperature", pa.float64(), nullable=False),
        pa.field("soft_cap", pa.float64()),  # null for none
        *(pa.field(name, pa.float64(), nullable=False) for name in ("legal_move_rate", "low", "high")),
        *(
            pa.field(name, pa.int64(), nullable=False)
            for name in ("games", "clean", "moves", "legal", "forced_moves", "near_misses", *REASONS)
        ),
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
    settings = HarnessSettings.model_validate(harness.model_dump() | cell)
    dreamer = Dreamer.open(model)
    sampling = dreamer.sampling(settings.temperature, settings.soft_cap, settings.dreaminess)
    played = play_games(dreamer, settings, engine, threads, "sweep")
    rate = legal_move_rate(played)
    reasons = sum((_reasons(dreamer.rules, game) for game in played), Counter[str]())
    row = {
        "model": dreamer.hash,
        "temperature": sampling.temperature,
        "soft_cap": sampling.soft_cap,
        "legal_move_rate": rate["rate"],
        "low": rate["interval"][0],
        "high": rate["interval"][1],
        "games": len(played),
        "clean": sum(game.fault is None for game in played),
        "moves": rate["moves"],
        "legal": rate["legal"],
        "forced_moves": sum(turn.forced for game in played for turn in game.turns),
        "near_misses": reasons.total(),
    }
    write_rows(out, [row | {reason: reasons[reason] for reason in REASONS}], SCHEMA)


def _reasons(rules: Rules, played: Played) -> Counter[str]:
    game, reasons = new_game(rules), Counter[str]()
    for turn in played.turns:
        game.extend(played.moves[len(game.moves) : turn.ply])
        reasons.update(find_fault(game, attempt.move)[0] for attempt in turn.attempts if not attempt.legal)
    return reasons


def gather_cells(cells: list[Path], out: Path) -> None:
    rows = [row for cell in cells for row in read_rows(cell)]
    rows.sort(key=lambda row: (row["soft_cap"] or float("inf"), row["temperature"]))
    write_rows(out, rows, SCHEMA)
