"""dream.html: games at levels of forgetting and dreaminess, with their near-misses and the believed board."""

from pathlib import Path
from typing import Any

from daydream.evaluation.harness import Played, legal_move_rate, play_games
from daydream.model.description import sentence
from daydream.model.loading import open_dreamer
from daydream.model.protocol import AnyDreamer
from daydream.near_misses.false_memories import legal_as_believed
from daydream.probes.belief import Belief, Probe, believed
from daydream.reports.scenes import GameSerializer, Scene
from daydream.reports.templates import render_stage
from daydream.settings import EngineSettings, HarnessSettings, PageSettings
from daydream.util.files import read_json, write_text


def write_page(
    tier: str, model: Path, probe_weights: Path | None, probe_report: Path | None, out: Path,
    settings: PageSettings, harness: HarnessSettings, engine: EngineSettings, threads: int,
) -> None:  # fmt: skip
    dreamer = open_dreamer(model, engine)
    probe = Probe.read(probe_weights, dreamer.hash) if probe_weights else None
    draw_page(
        tier,
        dreamer,
        probe,
        read_json(probe_report) if probe_report else {},
        out,
        settings,
        harness,
        engine,
        threads,
    )


def draw_page(
    tier: str,
    dreamer: AnyDreamer,
    probe: Probe | None,
    probe_report: dict[str, Any],
    out: Path,
    settings: PageSettings,
    harness: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    offered = {
        "dreaminess": settings.dreaminess,
        "forgetting": settings.forgetting,
        "temperature": settings.temperatures,
    }
    levels: list[dict[str, Any]] = []
    for way in (way for way in offered if way in dreamer.dream_modes):
        for amount in sorted(set(offered[way])):
            protocol = harness.model_copy(update={"games": settings.games, way: amount})
            played = play_games(dreamer, protocol, engine, threads, f"page {amount:g}")
            service_log = dreamer.take_service_log()
            service_log.say("The dream page")
            games = [_game(dreamer, probe, game) for game in played]
            level = {"way": way, "amount": amount, "rate": legal_move_rate(played).rate, "games": games}
            if way in service_log.changes:
                # The server refused this temperature, and the games were played at its default of 1.
                levels = [other for other in levels if other["amount"] != 1] + [level | {"amount": 1}]
                break
            levels.append(level)
    about = sentence(dreamer.description)
    write_text(
        out,
        render_stage(
            "dream/dream.html",
            tier,
            dreamer.rules,
            about,
            {"levels": levels},
            kind=dreamer.description["kind"],
            probe=probe_report,
            weighs=dreamer.has_probabilities,
        ),
    )


def _game(dreamer: AnyDreamer, probe: Probe | None, played: Played) -> Scene:
    narrator, turns = GameSerializer(dreamer.rules), {turn.ply: turn for turn in played.turns}
    beliefs = dict(enumerate(believed(dreamer, probe, played.moves)))
    positions, plies = [], []
    for ply, move in enumerate(played.moves):
        belief = beliefs.get(ply)
        positions.append(_position(narrator, belief))
        allowed = (belief and legal_as_believed(narrator.game, belief.board)) or []
        plies.append(narrator.play(turns.get(ply, move)))
        for miss in plies[-1]["misses"]:
            if not miss["belief"]:
                miss["believed"] = miss["move"] in allowed
    return {
        "dreamer_white": played.dreamer_white,
        "ending": played.ending,
        "result": played.result,
        "positions": [*positions, _position(narrator, beliefs.get(len(plies)))],
        "plies": plies,
    }


def _position(narrator: GameSerializer, belief: Belief | None) -> Scene:
    if belief is None:
        return narrator.position()
    digits = "".join(str(round(9 * certainty)) for certainty in belief.certainty.tolist())
    return narrator.position() | {"belief": {"board": belief.board, "certainty": digits}}
