"""The workflow's analysis jobs. Shard i of n takes every n-th game from the i-th on, counting from 1."""

import math
from pathlib import Path

from daydream.corpus.schema import read_batches
from daydream.game.rules import Rules
from daydream.game.variants.verification import load_rules
from daydream.rating.analysis.exclusions import is_eligible
from daydream.rating.analysis.methods import analyst_for, new_analyst
from daydream.rating.analysis.schema import AnalysisMethod, AnalysisRow, write_analysis
from daydream.settings import EngineSettings
from daydream.util.parquet import read_rows
from daydream.util.progress import Progress


def analyse_sample(
    sample: Path,
    out: Path,
    shard: int,
    shards: int,
    analyst: str,
    depth: int,
    nodes: int,
    engine: EngineSettings,
) -> None:
    """Analyse one shard of a calibration's games."""
    games = list(enumerate(read_rows(sample)))[shard - 1 :: shards]
    rows: list[AnalysisRow] = []
    with (
        new_analyst(load_rules("chess", engine), analyst, depth, nodes, engine) as worker,
        Progress("Analysing", len(games), "games") as progress,
    ):
        for number, game in games:
            rows += worker.analyse(number, game["moves"])
            progress.update()
    write_analysis(out, rows, worker.method)


def analyse_corpus(
    rules: Rules,
    corpus: Path,
    fitted: Path,
    out: Path,
    shard: int,
    shards: int,
    positions: int,
    engine: EngineSettings,
) -> None:
    """Analyse whole validation games, until the shard holds its share of `positions` eligible turns."""
    method = AnalysisMethod.of_calibration(fitted)
    rows: list[AnalysisRow] = []
    missing = math.ceil(positions / shards)
    games = (row for batch in read_batches(corpus, "validation", ["moves"]) for row in batch.to_pylist())
    with (
        analyst_for(method, rules, engine) as analyst,
        Progress("Analysing", missing, "positions") as progress,
    ):
        for number, game in enumerate(games):
            if number % shards == shard - 1:
                turns = analyst.analyse(number, game["moves"])
                rows += turns
                found = min(sum(map(is_eligible, turns)), missing)
                progress.update(found)
                missing -= found
                if not missing:
                    break
    write_analysis(out, rows, method)
