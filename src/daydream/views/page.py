"""dream.html: games at levels of forgetting and dreaminess, with their near-misses and the believed board."""

from pathlib import Path

from daydream._files import read_json, write_text
from daydream.dream.belief import Belief, Probe, believed
from daydream.dream.harness import Played, legal_move_rate, play_games
from daydream.dream.memories import legal_as_believed
from daydream.model.dreamer import Dreamer
from daydream.settings import EngineSettings, HarnessSettings, PageSettings
from daydream.views.scenes import Narrator, Scene
from daydream.views.templates import render_stage


def write_page(
    tier: str, model: Path, probe_weights: Path, probe_report: Path, out: Path,
    settings: PageSettings, harness: HarnessSettings, engine: EngineSettings, threads: int,
) -> None:  # fmt: skip
    dreamer = Dreamer.open(model)
    probe, report = Probe.read(probe_weights, dreamer.hash), read_json(probe_report)
    offered = {"dreaminess": settings.dreaminess, "forgetting": settings.forgetting * dreamer.has_beliefs}
    levels = []
    for way, amounts in offered.items():
        for amount in sorted(set(amounts)):
            protocol = harness.model_copy(update={"games": settings.games, way: amount})
            played = play_games(dreamer, protocol, engine, threads, f"page {amount:g}")
            games = [_game(dreamer, probe, game) for game in played]
            levels.append(
                {"way": way, "amount": amount, "rate": legal_move_rate(played)["rate"], "games": games}
            )
    setup = {"levels": levels}
    write_text(out, render_stage("dream.html", tier, dreamer.rules, dreamer.description, setup, probe=report))


def _game(dreamer: Dreamer, probe: Probe, played: Played) -> Scene:
    narrator, turns = Narrator(dreamer.rules), {turn.ply: turn for turn in played.turns}
    beliefs = believed(dreamer, probe, played.moves)
    positions, plies = [], []
    for ply, move in enumerate(played.moves):
        positions.append(_position(narrator, beliefs[ply]))
        allowed = legal_as_believed(narrator.game, beliefs[ply].board) or []
        plies.append(narrator.play(turns.get(ply, move)))
        for miss in plies[-1]["misses"]:
            if not miss["belief"]:
                miss["believed"] = miss["move"] in allowed
    return {
        "dreamer_white": played.dreamer_white,
        "ending": played.ending,
        "result": played.result,
        "positions": [*positions, _position(narrator, beliefs[-1])],
        "plies": plies,
    }


def _position(narrator: Narrator, belief: Belief) -> Scene:
    digits = "".join(str(round(9 * certainty)) for certainty in belief.certainty.tolist())
    return narrator.position() | {"belief": {"board": belief.board, "certainty": digits}}
