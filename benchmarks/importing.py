"""Import speed, against python-chess and pgn-extract.

`python -m benchmarks.importing GAMES` gives the peak memory at that many distinct games instead.
"""

import argparse
import io
import itertools
import logging
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import chess
import chess.pgn
import pyarrow as pa
import pyarrow.parquet as pq

from daydream.corpus.local_files import import_chosen
from daydream.corpus.selection import Choice
from daydream.corpus.standard import CHESS
from daydream.settings import FilterSettings

UNIT, TURNS = "games a CPU second", 8
SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "lichess"
INGEST = "from daydream.cli.ingest import ingest; ingest(sys.argv[1:], standalone_mode=False)"
ASSEMBLE = """
from pathlib import Path
from daydream.corpus.assemble import assemble
from daydream.settings import CorpusSettings
assemble([Path(sys.argv[1])], Path(sys.argv[2]), CorpusSettings(source=["games.pgn"], games=None))
"""
TRAIN = """
from pathlib import Path
from daydream.game.variants.verification import load_rules
from daydream.model.tokenizers import build_tokenizer, write_tokenizer
from daydream.training.train import train
from daydream.settings import ModelSettings, TrainingSettings
corpus, rules = Path(sys.argv[1]), load_rules("chess")
files = [corpus.with_name(name) for name in ("tokenizer.json", "rules.json", "model", "training/run.json")]
write_tokenizer(build_tokenizer("ply", rules), files[0])
rules.write(files[1])
train(corpus, *files, ModelSettings(), TrainingSettings(steps=20), threads=1)
"""
# On Linux, getrusage would report the parent's peak if that is higher.
PEAK = """
import pathlib, resource
status = pathlib.Path("/proc/self/status")
if status.exists():
    print(int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024)
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    output: str


def sample_games() -> list[bytes]:
    """Real games where the samples are present, else random ones. Shuffled, so any slice is typical."""
    text = b"\n".join(pa.input_stream(path).read() for path in sorted(SAMPLES.glob("*.pgn.zst")))
    games = [game for game in _split(text) if b"\n1. " in game]
    games = games or [_random_game(seed) for seed in range(500)]
    random.Random(0).shuffle(games)
    return games


def _split(text: bytes) -> list[bytes]:
    return [b"[Event " + game for game in text.split(b"[Event ")[1:]]


def _random_game(seed: int) -> bytes:
    choose, board = random.Random(seed).choice, chess.Board()
    while len(board.move_stack) < 70 and (legal := list(board.legal_moves)):
        board.push(choose(legal))
    return f"{chess.pgn.Game.from_board(board)}\n\n".encode()


def _timed(*command: str | Path) -> Cost:
    before, start = os.times(), time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    wall, after = time.perf_counter() - start, os.times()
    if done.returncode:
        raise RuntimeError(done.stderr)
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(wall, cpu, done.stdout)


def _python(label: str, code: str, *arguments: str | Path) -> Cost:
    """A whole process, start-up included. Its last argument is the Parquet file of its games."""
    cost = _timed(sys.executable, "-c", f"import sys\n{code}\n{PEAK}", *arguments)
    games, peak = pq.read_metadata(arguments[-1]).num_rows, int(cost.output) / 1e6
    print(
        f"{label}: {games:,} games, {cost.wall:.1f} s, {cost.cpu:.1f} CPU s, {peak:.0f} MB", file=sys.stderr
    )
    return cost


def _python_chess(games: list[bytes]) -> float:
    """CPU seconds to read these games."""
    stream = io.StringIO(b"".join(games).decode(errors="replace"))
    start = time.process_time()
    while chess.pgn.read_game(stream) is not None:
        pass
    return time.process_time() - start


def _against_python_chess(folder: Path) -> dict[str, Any]:
    """Both read one whole file, in this process, and by turns, so that a busy moment slows both."""
    path = SAMPLES / "monthly-sample.pgn.zst"
    if not path.exists():
        path = folder / "random.pgn"
        path.write_bytes(b"".join(sample_games() * 16))
    games = _split(pa.input_stream(path).read())
    everything = Choice(FilterSettings(), None, False, 1, distinct=False)
    ours, theirs = [], 0.0
    import_chosen([path], folder / "sample.parquet", CHESS, everything)  # loads the compiled code
    for turn in range(TURNS):
        start = time.process_time()
        report = import_chosen([path], folder / "sample.parquet", CHESS, everything)
        ours.append(time.process_time() - start)
        theirs += _python_chess(games[turn::TURNS])
    if report.read != len(games):
        raise RuntimeError("The import lost games.")
    return {
        "work": f"Import {path.name}, without start-up",
        "unit": UNIT,
        "ours": len(games) / statistics.mean(ours),
        "baseline": len(games) / theirs,
        "baseline_name": "python-chess read_game",
        "target": 30,
    }


def _against_pgn_extract(folder: Path, count: int = 200_000) -> dict[str, Any]:
    """Whole processes, on one plain file."""
    pgn, out = folder / "games.pgn", folder / "games.parquet"
    with pgn.open("wb") as handle:
        handle.writelines(itertools.islice(itertools.cycle(sample_games()), count))
    ours = count / _python("daydream ingest", INGEST, pgn, "-o", out).cpu
    if pq.read_metadata(out).num_rows != count:
        raise RuntimeError("The import lost games.")
    row = {"work": f"Import {count:,} games, with start-up", "unit": UNIT, "ours": ours, "baseline": None}
    if not (extract := shutil.which("pgn-extract") or shutil.which("/usr/games/pgn-extract")):
        print("pgn-extract is not installed, so it was not timed.", file=sys.stderr)
        return row
    cost = _timed(extract, "-s", "-Wuci", "-o", folder / "games.uci", pgn)
    print(f"pgn-extract: {count:,} games, {cost.wall:.1f} s, {cost.cpu:.1f} CPU s", file=sys.stderr)
    return row | {"baseline": count / cost.cpu, "baseline_name": "pgn-extract -Wuci", "target": 2}


def run() -> list[dict[str, Any]]:
    logging.getLogger("daydream.corpus").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        return [_against_python_chess(Path(folder)), _against_pgn_extract(Path(folder))]


def memory(count: int) -> None:
    """Import, assemble and train on `count` games. Each repeat of the samples has an opening of its own."""
    games = sample_games()
    white, black = ["Nf3 Ng1", "Nh3 Ng1", "Nc3 Nb1", "Na3 Nb1"], ["Nf6 Ng8", "Nh6 Ng8", "Nc6 Nb8", "Na6 Nb8"]
    trips = [f"{w[:3]} {b[:3]} {w[4:]} {b[4:]} " for w in white for b in black]
    openings = ("".join(trip) for n in itertools.count(2) for trip in itertools.product(trips, repeat=n))
    with tempfile.TemporaryDirectory() as folder:
        pgn, part = Path(folder, "games.pgn.zst"), Path(folder, "part.parquet")
        with pa.output_stream(pgn) as packed:
            for done in range(0, count, len(games)):
                text = b"".join(games[: count - done])
                packed.write(re.sub(rb"\n\n1\. ", f"\n\n1. {next(openings)}".encode(), text))
        _python("daydream ingest --distinct", INGEST, pgn, "--distinct", "-o", part)
        _python("assemble", ASSEMBLE, part, Path(folder, "corpus.parquet"))
        _python("20 steps of training", TRAIN, Path(folder, "corpus.parquet"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Peak memory of import and training.")
    parser.add_argument("games", type=int)
    memory(parser.parse_args().games)
