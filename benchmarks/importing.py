"""Measures the speed of an import, against python-chess and pgn-extract.

`python -m benchmarks importing` gives the speeds. `python -m benchmarks.importing GAMES` instead gives the
peak memory of importing, assembling and training on that many distinct games.
"""

import argparse
import io
import itertools
import logging
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import chess
import chess.pgn
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks._shared import Measurement
from daydream.corpus.local_files import import_selected
from daydream.corpus.selection import GameSelection
from daydream.corpus.standard import CHESS
from daydream.settings import FilterSettings

UNIT = "games a CPU second"
TURNS = 8  # how often Daydream and python-chess alternate
LICHESS_SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "lichess"

# Each of these scripts runs in a process of its own, with `sys` imported.
INGEST_SCRIPT = """
from daydream.cli.ingest import ingest
ingest(sys.argv[1:], standalone_mode=False)
"""
ASSEMBLE_SCRIPT = """
from pathlib import Path
from daydream.corpus.assemble import assemble
from daydream.settings import CorpusSettings
assemble([Path(sys.argv[1])], Path(sys.argv[2]), CorpusSettings(source=["games.pgn"], games=None))
"""
TRAIN_SCRIPT = """
from pathlib import Path
from daydream.game.variants.verification import load_rules
from daydream.model.tokenizers import build_tokenizer, write_tokenizer
from daydream.training.train import train
from daydream.settings import ModelSettings, TrainingSettings
corpus = Path(sys.argv[1])
folder = corpus.parent
rules = load_rules("chess")
write_tokenizer(build_tokenizer("ply", rules), folder / "tokenizer.json")
rules.write(folder / "rules.json")
files = [folder / name for name in ("tokenizer.json", "rules.json", "model", "training/run.json")]
train(corpus, *files, ModelSettings(), TrainingSettings(steps=20), threads=1)
"""
# On Linux, getrusage would report the parent's peak if that is higher, so /proc is preferred.
PRINT_PEAK_BYTES_SCRIPT = """
import pathlib, resource
status = pathlib.Path("/proc/self/status")
if status.exists():
    print(int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024)
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class TimedProcess(NamedTuple):
    """How long a process took, and what it printed."""

    wall_seconds: float
    cpu_seconds: float
    output: str


def run() -> list[Measurement]:
    """Return this benchmark's rows of the table that `python -m benchmarks` prints."""
    logging.getLogger("daydream.corpus").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        return [_compare_with_python_chess(Path(folder)), _compare_with_pgn_extract(Path(folder))]


def _compare_with_python_chess(folder: Path) -> Measurement:
    """Time both on one file, in this process. They take turns, so that a busy moment slows both.

    In each turn Daydream imports the whole file, and python-chess reads a different share of its games.
    """
    path = LICHESS_SAMPLES / "monthly-sample.pgn.zst"
    if not path.exists():
        path = folder / "random.pgn"
        path.write_bytes(b"".join(_sample_games() * 16))
    games = _split_games(pa.input_stream(path).read())
    out = folder / "sample.parquet"
    every_game = GameSelection(FilterSettings(), quota=None, sample=False, seed=1, distinct=False)
    import_selected([path], out, CHESS, every_game)  # This loads the compiled code, and is not timed.

    our_seconds = []
    python_chess_seconds = 0.0
    for turn in range(TURNS):
        start = time.process_time()
        report = import_selected([path], out, CHESS, every_game)
        our_seconds.append(time.process_time() - start)
        python_chess_seconds += _time_python_chess(games[turn::TURNS])
    if report.read != len(games):
        raise RuntimeError("The import lost games.")

    work = f"Import {path.name}, without start-up"
    our_rate = len(games) / statistics.mean(our_seconds)
    return Measurement(
        work, UNIT, our_rate, len(games) / python_chess_seconds, "python-chess read_game", target=30
    )


def _time_python_chess(games: list[bytes]) -> float:
    """Return the CPU seconds that python-chess takes to read the games."""
    stream = io.StringIO(b"".join(games).decode(errors="replace"))
    start = time.process_time()
    while chess.pgn.read_game(stream) is not None:
        pass
    return time.process_time() - start


def _compare_with_pgn_extract(folder: Path, game_count: int = 200_000) -> Measurement:
    """Time both as whole processes, on one uncompressed file."""
    pgn = folder / "games.pgn"
    out = folder / "games.parquet"
    with pgn.open("wb") as handle:
        handle.writelines(itertools.islice(itertools.cycle(_sample_games()), game_count))
    ours = _run_script("daydream ingest", INGEST_SCRIPT, pgn, "-o", out)
    if pq.read_metadata(out).num_rows != game_count:
        raise RuntimeError("The import lost games.")

    work = f"Import {game_count:,} games, with start-up"
    our_rate = game_count / ours.cpu_seconds
    pgn_extract = shutil.which("pgn-extract") or shutil.which("/usr/games/pgn-extract")
    if not pgn_extract:
        print("pgn-extract is not installed, so it was not timed.", file=sys.stderr)
        return Measurement(work, UNIT, our_rate)
    theirs = _run_timed(pgn_extract, "-s", "-Wuci", "-o", folder / "games.uci", pgn)
    print(f"pgn-extract: {game_count:,} games, {_format_times(theirs)}", file=sys.stderr)
    return Measurement(work, UNIT, our_rate, game_count / theirs.cpu_seconds, "pgn-extract -Wuci", target=2)


def measure_memory(game_count: int) -> None:
    """Print the time and the peak memory of importing, assembling and training on this many games."""
    with tempfile.TemporaryDirectory() as folder:
        pgn = Path(folder, "games.pgn.zst")
        part = Path(folder, "part.parquet")
        corpus = Path(folder, "corpus.parquet")
        _write_distinct_games(pgn, game_count)
        _run_script("daydream ingest --distinct", INGEST_SCRIPT, pgn, "--distinct", "-o", part)
        _run_script("assemble", ASSEMBLE_SCRIPT, part, corpus)
        _run_script("20 steps of training", TRAIN_SCRIPT, corpus)


def _write_distinct_games(path: Path, game_count: int) -> None:
    """Write the sample games over and over. Each repeat has other idle moves in front, so that it differs."""
    games = _sample_games()
    openings = _idle_openings()
    with pa.output_stream(path) as packed:
        for written in range(0, game_count, len(games)):
            text = b"".join(games[: game_count - written])
            packed.write(text.replace(b"\n\n1. ", f"\n\n1. {next(openings)}".encode()))


def _idle_openings() -> Iterator[str]:
    """Yield endless different runs of knight moves, each of which ends in the start position."""
    white_trips = [("Nf3", "Ng1"), ("Nh3", "Ng1"), ("Nc3", "Nb1"), ("Na3", "Nb1")]
    black_trips = [("Nf6", "Ng8"), ("Nh6", "Ng8"), ("Nc6", "Nb8"), ("Na6", "Nb8")]
    round_trips = [
        f"{white_out} {black_out} {white_back} {black_back} "
        for (white_out, white_back), (black_out, black_back) in itertools.product(white_trips, black_trips)
    ]
    for length in itertools.count(2):
        for trips in itertools.product(round_trips, repeat=length):
            yield "".join(trips)


def _sample_games() -> list[bytes]:
    """Return games in PGN: real ones if the samples are present, and otherwise random ones.

    They are shuffled, so that any slice of them is typical.
    """
    text = b"\n".join(pa.input_stream(path).read() for path in sorted(LICHESS_SAMPLES.glob("*.pgn.zst")))
    games = [game for game in _split_games(text) if b"\n1. " in game]
    if not games:
        games = [_random_game(seed) for seed in range(500)]
    random.Random(0).shuffle(games)
    return games


def _split_games(text: bytes) -> list[bytes]:
    return [b"[Event " + game for game in text.split(b"[Event ")[1:]]


def _random_game(seed: int) -> bytes:
    generator = random.Random(seed)
    board = chess.Board()
    while len(board.move_stack) < 70 and board.legal_moves:
        board.push(generator.choice(list(board.legal_moves)))
    return f"{chess.pgn.Game.from_board(board)}\n\n".encode()


def _run_script(label: str, script: str, *arguments: str | Path) -> TimedProcess:
    """Run a Python script, and print its times and its peak memory, start-up included.

    The last argument must be the Parquet file of the games that the script writes or reads.
    """
    process = _run_timed(sys.executable, "-c", f"import sys\n{script}\n{PRINT_PEAK_BYTES_SCRIPT}", *arguments)
    game_count = pq.read_metadata(arguments[-1]).num_rows
    peak_megabytes = int(process.output) / 1e6
    figures = f"{game_count:,} games, {_format_times(process)}, {peak_megabytes:.0f} MB"
    print(f"{label}: {figures}", file=sys.stderr)
    return process


def _run_timed(*command: str | Path) -> TimedProcess:
    cpu_start = _cpu_seconds_of_children()
    wall_start = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    wall_seconds = time.perf_counter() - wall_start
    if process.returncode:
        raise RuntimeError(process.stderr)
    return TimedProcess(wall_seconds, _cpu_seconds_of_children() - cpu_start, process.stdout)


def _cpu_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _format_times(process: TimedProcess) -> str:
    return f"{process.wall_seconds:.1f} s, {process.cpu_seconds:.1f} CPU s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Peak memory of import and training.")
    parser.add_argument("games", type=int)
    measure_memory(parser.parse_args().games)
