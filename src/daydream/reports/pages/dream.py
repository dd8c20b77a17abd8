"""Writes dream.html, which shows games and their near-misses at several amounts of dreaming."""

from pathlib import Path

from daydream.evaluation.harness import HarnessGame, legal_move_rate, play_games
from daydream.model.loading import open_dreamer
from daydream.model.protocol import AnyDreamer
from daydream.near_misses.false_memories import legal_as_believed
from daydream.probes.belief import Belief, Probe, read_beliefs
from daydream.reports.model_words import best_level_in_words, how_it_was_made, level_in_words, what_it_is
from daydream.reports.serializer import GameSerializer, PageData
from daydream.reports.templates import render_board_page
from daydream.results.exam_figures import percent
from daydream.results.probes import ProbeReport
from daydream.settings import EngineSettings, HarnessSettings, PageSettings
from daydream.util.files import write_text


def write_page(
    tier: str,
    model: Path,
    probe_weights: Path | None,
    probe_report: Path | None,
    out: Path,
    settings: PageSettings,
    harness: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    """Write a tier's page. An outside model has no probe."""
    dreamer = open_dreamer(model, engine)
    probe = Probe.read(probe_weights, dreamer.hash) if probe_weights else None
    report = ProbeReport.read(probe_report) if probe_report else None
    draw_page(tier, dreamer, probe, report, out, settings, harness, engine, threads)


def draw_page(
    tier: str,
    dreamer: AnyDreamer,
    probe: Probe | None,
    probe_report: ProbeReport | None,
    out: Path,
    settings: PageSettings,
    harness: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> None:
    """Play the page's games, and write it. A *level* of the page is one dream mode at one amount."""
    amounts_by_mode = {
        "dreaminess": settings.dreaminess,
        "forgetting": settings.forgetting,
        "temperature": settings.temperatures,
    }
    levels: list[PageData] = []
    rates = []
    for mode, amounts in amounts_by_mode.items():
        if mode not in dreamer.dream_modes:
            continue
        for amount in sorted(set(amounts)):
            protocol = harness.model_copy(update={"games": settings.games, mode: amount})
            played = play_games(dreamer, protocol, engine, threads, f"page {amount:g}")
            service_log = dreamer.take_service_log()
            service_log.say("The dream page")
            rates.append(legal_move_rate(played))
            if mode in service_log.changes:
                # The server refused this temperature, and the games were played at its default of 1.
                levels = [other for other in levels if other["amount"] != 1]
                levels.append(_describe_level(dreamer, probe, mode, 1, played))
                break
            levels.append(_describe_level(dreamer, probe, mode, amount, played))
    page = render_board_page(
        "dream/dream.html",
        tier,
        dreamer.rules,
        how_it_was_made(dreamer.description),
        {"levels": levels},
        kind=dreamer.description.kind,
        probe=probe_report,
        introduction=f"{what_it_is(dreamer.description)} {best_level_in_words(rates)}",
    )
    write_text(out, page)


def _describe_level(
    dreamer: AnyDreamer, probe: Probe | None, mode: str, amount: float, played: list[HarnessGame]
) -> PageData:
    games = [_describe_game(dreamer, probe, game) for game in played]
    legal = legal_move_rate(played)
    misses = [miss for game in games for ply in game["plies"] for miss in ply["misses"]]
    reasons = [miss["reason"] for miss in misses for _ in range(miss["count"])]
    return {
        "way": mode,
        "amount": amount,
        "rate": legal.rate,
        "legal_in_words": percent(legal.rate),
        "summary": level_in_words(mode, amount, legal, reasons),
        "games": games,
    }


def _describe_game(dreamer: AnyDreamer, probe: Probe | None, game: HarnessGame) -> PageData:
    serializer = GameSerializer(dreamer.rules)
    turn_by_ply = {turn.ply: turn for turn in game.turns}
    belief_by_ply = dict(enumerate(read_beliefs(dreamer, probe, game.moves)))
    positions = []
    plies = []
    # A game that was forfeited ends with a turn that has attempts but no move.
    for ply in range(len(game.moves) + (len(game.moves) in turn_by_ply)):
        belief = belief_by_ply.get(ply)
        positions.append(_describe_position(serializer, belief))
        believed_legal = legal_as_believed(serializer.game, belief.board) if belief else None
        if ply < len(game.moves):
            plies.append(serializer.play(turn_by_ply.get(ply, game.moves[ply])))
        else:
            plies.append(serializer.turn_without_move(turn_by_ply[ply].attempts))
        for miss in plies[-1]["misses"]:
            if not miss["belief"]:  # Without forgetting, the attempt has no belief of its own.
                miss["believed"] = miss["move"] in (believed_legal or [])
    positions.append(_describe_position(serializer, belief_by_ply.get(len(game.moves))))
    return {
        "dreamer_white": game.dreamer_white,
        **serializer.outcome(game.ending, game.result),
        "positions": positions,
        "plies": plies,
    }


def _describe_position(serializer: GameSerializer, belief: Belief | None) -> PageData:
    if belief is None:
        return serializer.position()
    # The certainty is a digit for each square, from 0 to 9, which keeps the page small.
    digits = "".join(str(round(9 * certainty)) for certainty in belief.certainty.tolist())
    return serializer.position() | {"belief": {"board": belief.board, "certainty": digits}}
