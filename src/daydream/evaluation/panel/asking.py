"""Asks a dreamer for one move in each of some unrelated positions, and judges the answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from daydream.game.games import Game
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.protocol import AnyDreamer, greedy_attempts
from daydream.model.sampling import Sample
from daydream.near_misses.reasons import find_fault
from daydream.near_misses.written_reasons import find_written_fault
from daydream.results.gate import NON_MOVES
from daydream.results.panel import AnswerScores, JudgedAnswer
from daydream.results.statistics import share_right
from daydream.util.files import fingerprint
from daydream.util.progress import Progress

# A position is asked in every way before the next batch starts, so a run that stops early has whole pairs.
_MIN_BATCH_SIZE = 10


def in_batches(dreamer: AnyDreamer, label: str, count: int) -> Iterator[slice]:
    """Split so many positions into batches, under a progress bar. Stop when the dreamer has stopped."""
    concurrency = dreamer.settings.concurrency if isinstance(dreamer, OutsideDreamer) else 1
    size = max(_MIN_BATCH_SIZE, 3 * concurrency)
    with Progress(label, count, "positions") as progress:
        for start in range(0, count, size):
            if dreamer.has_stopped:
                return
            yield slice(start, start + size)
            progress.update(min(size, count - start))


def ask_greedily(dreamer: AnyDreamer, games: Sequence[Game]) -> list[Sample]:
    """Return the dreamer's greedy attempt after each game."""
    if isinstance(dreamer, OutsideDreamer):  # Its requests can go out together, whatever the games' lengths.
        return greedy_attempts(dreamer.decode_positions(games), range(len(games)))
    return [greedy_attempts(dreamer.decode_state(game.moves), [0])[0] for game in games]


def judge(game: Game, sample: Sample) -> JudgedAnswer | None:
    """Judge an attempt in a game's position. Return None if the service gave no reply."""
    if sample.failure:
        return None
    keys: dict[str, Any] = {} if sample.reply is None else {"reply": sample.reply}
    if sample.move in game.legal:
        return JudgedAnswer(attempt=sample.move, legal=True, **keys)
    fault = (
        find_written_fault(game, sample.written).fault if sample.written else find_fault(game, sample.move)
    )
    return JudgedAnswer(
        attempt=sample.move, legal=False, reason=fault.reason, sentence=fault.sentence, **keys
    )


def score_answers(answers: Sequence[JudgedAnswer], game_numbers: Sequence[int]) -> AnswerScores:
    """Count the legal answers and the reasons of the others. `game_numbers` has each answer's game."""
    reasons = Counter(answer.reason for answer in answers if answer.reason).most_common()
    return AnswerScores(
        legal=share_right([(game, answer.legal) for game, answer in zip(game_numbers, answers, strict=True)]),
        rule_errors={reason: count for reason, count in reasons if reason not in NON_MOVES},
        non_moves={reason: count for reason, count in reasons if reason in NON_MOVES},
    )


def shared_keys(tier: str, dreamer: AnyDreamer, stage: str, protocol: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of an `AskedResult`, once the asking is over. `stage` is a name such as "The panel"."""
    service_log = dreamer.take_service_log()
    service_log.say(stage)
    keys = {
        "tier": tier,
        "rules": dreamer.rules.name,
        "dreamer": dreamer.description,
        "model_sha256": dreamer.hash,
    }
    # The user's template and feedback are recorded only as far as this stage used them.
    general = {name: value for name, value in dreamer.protocol({}).items() if name != "feedback"}
    return keys | service_log.recorded_in({"protocol": general | protocol})


def positions_key(games: Sequence[Game]) -> str:
    """Return a hash of some positions. Results are comparable only if they have the same."""
    return fingerprint([game.moves for game in games])
