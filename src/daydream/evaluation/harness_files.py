"""The harness stage: it plays the gate's games, and writes the four files that record them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from daydream.evaluation.harness import HarnessGame, play_games, sampling_of
from daydream.evaluation.tables import ATTEMPTS_SCHEMA, GAMES_SCHEMA, HarnessAttemptRow, HarnessGameRow
from daydream.evaluation.turns import Attempt
from daydream.game.opponents import GENERATOR_NAME, open_opponent
from daydream.game.pgn import write_game
from daydream.game.rules import Backend, Rules
from daydream.model.dreamer import Dreamer
from daydream.model.loading import open_dreamer
from daydream.model.protocol import AnyDreamer
from daydream.near_misses.explainer import Explainer
from daydream.near_misses.false_memories import legal_as_believed
from daydream.results.gate import HarnessRun
from daydream.settings import EngineSettings, HarnessSettings
from daydream.util.files import write_text
from daydream.util.parquet import write_rows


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
    """Open the model in the folder `model`, play the gate's games, and record them.

    `games`, `attempts`, `pgn` and `about` are the paths at which to write games.parquet, attempts.parquet,
    games.pgn and harness.json.
    """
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
    """Play the gate's games with a dreamer that is already open, and record them.

    `games`, `attempts`, `pgn` and `about` are the paths at which to write games.parquet, attempts.parquet,
    games.pgn and harness.json.
    """
    rules = dreamer.rules
    played = play_games(dreamer, settings, engine, threads)
    service_log = dreamer.take_service_log()
    service_log.say("The gate")
    with open_opponent(rules, engine, settings.opponent_depth) as opponent:
        opponent_name = opponent.name

    attempt_rows = [row for game in played for row in _attempt_rows(dreamer, game)]
    write_rows(attempts, attempt_rows, ATTEMPTS_SCHEMA)
    write_rows(games, [_game_row(game) for game in played], GAMES_SCHEMA)
    opponent_label = f"{opponent_name}, skill {settings.opponent_skill}"
    write_text(pgn, "\n".join(_game_as_pgn(rules, game, opponent_label) for game in played))
    HarnessRun(
        rules=rules.name,
        dreamer=dreamer.description,
        engine=opponent_name,
        arbiter=GENERATOR_NAME if rules.backend is Backend.GENERATOR_ONLY else opponent_name,
        model_sha256=dreamer.hash,
        **service_log.recorded_in({"protocol": _protocol(dreamer, settings)}),
    ).write(about)


def _protocol(dreamer: AnyDreamer, settings: HarnessSettings) -> dict[str, Any]:
    """Return the settings as they were applied, together with how an outside model was asked."""
    # MLflow identifies a gate by its protocol. Earlier releases had neither of these two settings, so each is
    # left out where it is off, and their gates keep their identity.
    unused = {name for name in ("forgetting", "forfeit") if not getattr(settings, name)}
    protocol = settings.model_dump(exclude=unused)
    sampling = sampling_of(dreamer, settings)  # Dreaminess overrides the temperature and the soft cap.
    protocol["temperature"] = sampling.temperature
    protocol["soft_cap"] = sampling.soft_cap
    return dreamer.protocol(protocol)


def _game_row(game: HarnessGame) -> HarnessGameRow:
    return HarnessGameRow(
        game=game.number,
        moves=game.moves,
        dreamer_white=game.dreamer_white,
        ending=game.ending,
        result=game.result,
        forced_plies=[turn.ply for turn in game.turns if turn.forced],
        fault=game.fault,
    )


def _attempt_rows(dreamer: AnyDreamer, game: HarnessGame) -> Iterator[HarnessAttemptRow]:
    """Replay a game, and yield a row for each of the dreamer's attempts."""
    explainer = Explainer(dreamer.rules)
    beliefs = _beliefs_without_forgetting(dreamer, game)
    for turn in game.turns:
        for move in game.moves[len(explainer.game.moves) : turn.ply]:
            explainer.push(move)
        for number, attempt in enumerate(turn.attempts, 1):
            if beliefs and not attempt.legal:
                attempt = attempt._replace(belief=beliefs[turn.ply])
            yield _attempt_row(explainer, attempt, game.number, number)


def _beliefs_without_forgetting(dreamer: AnyDreamer, game: HarnessGame) -> list[str]:
    """Return the dreamer's belief at each ply, if it has one and some near-miss of the game lacks it."""
    attempts = (attempt for turn in game.turns for attempt in turn.attempts)
    is_needed = any(not attempt.legal and not attempt.belief for attempt in attempts)
    if is_needed and isinstance(dreamer, Dreamer) and dreamer.has_beliefs:
        return dreamer.memory().boards(game.moves)
    return []


def _attempt_row(explainer: Explainer, attempt: Attempt, game_number: int, number: int) -> HarnessAttemptRow:
    """Return the row of an attempt that was made in the explainer's current position."""
    game = explainer.game
    row = HarnessAttemptRow(
        game=game_number,
        ply=len(game.moves),
        attempt=number,
        move=attempt.move,
        legal=attempt.legal,
        probability=attempt.probability,
        written=attempt.written.text if attempt.written else None,
        reply=attempt.reply,
    )
    if not attempt.legal:
        near_miss = explainer.explain(attempt.move, attempt.belief, written=attempt.written)
        row["reason"] = near_miss.reason
        row["sentence"] = near_miss.sentence
        row["nearest"] = near_miss.nearest
        row["legal_plies_ago"] = near_miss.legal_plies_ago
        # The explainer translates an answer in SAN to UCI. An ambiguous answer may come out as one of the
        # legal moves that it fits, and must not be stored as that move.
        if near_miss.move not in game.legal:
            row["move"] = near_miss.move
    if attempt.belief:
        row["belief"] = game.rules.grid.placement(attempt.belief)
        if (believed_legal := legal_as_believed(game, attempt.belief)) is not None:
            row["legal_as_believed"] = attempt.move in believed_legal
    return row


def _game_as_pgn(rules: Rules, game: HarnessGame, opponent: str) -> str:
    """Return a game as PGN, with each turn's near-misses in a comment."""
    tags = {
        "Event": "Daydream harness",
        "Round": str(game.number + 1),
        "White": "Dreamer" if game.dreamer_white else opponent,
        "Black": opponent if game.dreamer_white else "Dreamer",
        "Termination": game.ending,
    }
    comments = {}
    for turn in game.turns:
        near_misses = [attempt.move or "(nothing)" for attempt in turn.attempts if not attempt.legal]
        if near_misses:
            suffix = "; forced" if turn.forced else ""
            comments[turn.ply] = f"near-misses: {' '.join(near_misses)}{suffix}"
    return write_game(rules, game.moves, game.result, tags, comments)
