"""The harness stage, and the files that record its games."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from daydream.evaluation.harness import Played, play_games, sampling_of
from daydream.game.opponents import GENERATOR, open_opponent
from daydream.game.pgn import write_game
from daydream.game.rules import Backend, Rules
from daydream.model.loading import open_dreamer
from daydream.model.protocol import AnyDreamer
from daydream.near_misses.explainer import Explainer
from daydream.near_misses.false_memories import imagined
from daydream.results.gate import HarnessRun
from daydream.settings import EngineSettings, HarnessSettings
from daydream.util.files import write_text
from daydream.util.parquet import versioned, write_rows

GAMES = versioned(
    [
        ("game", pa.int32()),
        ("moves", pa.list_(pa.string())),
        ("dreamer_white", pa.bool_()),
        ("ending", pa.string()),
        ("result", pa.string()),
        ("forced_plies", pa.list_(pa.int32())),
        ("fault", pa.string()),
    ]
)
# One row per attempt, legal or not: the near-misses are the product.
ATTEMPTS = versioned(
    [
        ("game", pa.int32()),
        ("ply", pa.int32()),
        ("attempt", pa.int32()),
        ("move", pa.string()),
        ("legal", pa.bool_()),
        ("probability", pa.float64()),
        ("reason", pa.string()),
        ("sentence", pa.string()),
        ("nearest", pa.string()),
        ("legal_plies_ago", pa.int32()),
        ("belief", pa.string()),
        ("legal_as_believed", pa.bool_()),
        ("written", pa.string()),
    ]
)


def run_harness(
    model: Path,
    games: Path,
    attempts: Path,
    pgn: Path,
    about: Path,
    settings: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    record_games(open_dreamer(model, engine), games, attempts, pgn, about, settings, engine, threads)


def record_games(
    dreamer: AnyDreamer,
    games: Path,
    attempts: Path,
    pgn: Path,
    about: Path,
    settings: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    played = play_games(dreamer, settings, engine, threads)
    service_log = dreamer.take_service_log()
    service_log.say("The gate")
    with open_opponent(dreamer.rules, engine, settings.opponent_depth) as opponent:
        version = opponent.name
    sampling = sampling_of(dreamer, settings)
    # A protocol without forgetting does not name it, so a gate keeps its identity in MLflow across releases.
    protocol = settings.model_dump(exclude=None if settings.forgetting else {"forgetting"})
    protocol |= {"temperature": sampling.temperature, "soft_cap": sampling.soft_cap} | dreamer.prompt_settings
    write_rows(attempts, [row for game in played for row in _attempt_rows(dreamer.rules, game)], ATTEMPTS)
    write_rows(games, [_game_row(game) for game in played], GAMES)
    write_text(pgn, "\n".join(_pgn(dreamer.rules, game, protocol, version) for game in played))
    description = {
        "rules": dreamer.rules.name,
        "dreamer": dreamer.description,
        "engine": version,
        "arbiter": version if dreamer.rules.backend is not Backend.GENERATOR_ONLY else GENERATOR,
        "model_sha256": dreamer.hash,
        "protocol": protocol,
    }
    HarnessRun(**service_log.recorded_in(description)).write(about)


def _game_row(game: Played) -> dict[str, Any]:
    return game._asdict() | {"forced_plies": [turn.ply for turn in game.turns if turn.forced]}


def _attempt_rows(rules: Rules, game: Played) -> list[dict[str, Any]]:
    rows, explainer, ply = [], Explainer(rules), 0
    for turn in game.turns:
        for move in game.moves[ply : turn.ply]:
            explainer.push(move)
        ply = turn.ply
        for number, attempt in enumerate(turn.attempts, 1):
            row = {"game": game.game, "ply": ply, "attempt": number, **attempt._asdict()}
            row["written"] = attempt.written and attempt.written.text
            if not attempt.legal:
                row |= explainer.explain(attempt.move, attempt.belief, written=attempt.written)._asdict()
                if row["move"] in explainer.game.legal:  # an ambiguous answer is none of its meanings
                    row["move"] = attempt.move
            if attempt.belief:
                row["belief"] = rules.grid.placement(attempt.belief)
                row["legal_as_believed"] = attempt.move in imagined(explainer.game, attempt.belief).legal
            rows.append(row)
    return rows


def _pgn(rules: Rules, game: Played, protocol: dict[str, Any], engine: str) -> str:
    names = ["Dreamer", f"{engine}, skill {protocol['opponent_skill']}"]
    white, black = names if game.dreamer_white else reversed(names)
    comments = {
        turn.ply: f"near-misses: {' '.join(misses)}" + ("; forced" if turn.forced else "")
        for turn in game.turns
        if (misses := [attempt.move or "(nothing)" for attempt in turn.attempts if not attempt.legal])
    }
    tags = {"Event": "Daydream harness", "Round": str(game.game + 1), "White": white, "Black": black}
    return write_game(rules, game.moves, game.result, tags | {"Termination": game.ending}, comments)
