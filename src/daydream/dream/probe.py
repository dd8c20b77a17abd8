"""The probe stage: how well a model holds the board, and how many near-misses its own board allows."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from daydream._files import write_json
from daydream._seeds import stream
from daydream._tables import read_rows
from daydream.corpus.schema import Split, read_games
from daydream.dream.belief import Probe, legal_as_believed
from daydream.dream.regression import Positions, commonest, fit, predict
from daydream.game.games import new_game
from daydream.game.notation import read_placement
from daydream.game.rules import Rules
from daydream.model.dreamer import Dreamer
from daydream.settings import ProbeSettings


class _Excerpt(NamedTuple):
    moves: list[str]
    plies: np.ndarray
    boards: list[str]  # after each of those plies


def fit_probe(
    model: Path, corpus: Path, attempts: Path, games: Path, weights_out: Path, report_out: Path,
    settings: ProbeSettings,
) -> None:  # fmt: skip
    """Fit on training games, score on validation games, and do the same for an untrained network."""
    dreamer = Dreamer.open(model)
    symbols = _symbols(dreamer.rules)
    played, tried = read_rows(games), read_rows(attempts)
    start = _encode(symbols, [read_placement(dreamer.rules.start_fen)[1]])
    report: dict[str, Any] = {"model": dreamer.hash, "trained_on_boards": dreamer.trained_on_boards}
    changed: dict[str, Any] = {}
    training = _choose(dreamer, corpus, "train", settings.positions, settings.seed)
    validation = _choose(dreamer, corpus, "validation", settings.positions // 4, settings.seed)
    # The trained network goes last, as its probe is the one to keep.
    for prefix, network in (("untrained_", dreamer.untrained(settings.seed)), ("", dreamer)):
        seen, unseen = _read(network, training), _read(network, validation)
        probe = fit(seen, symbols, stream(settings.seed, "probe batches"))
        for name, guess in ((prefix, predict(probe, unseen)), ("majority_", commonest(seen, symbols))):
            right = guess == unseen.boards
            report[f"{name}accuracy"] = float(right.mean())
            changed[f"{name}accuracy"] = _share(
                right[unseen.boards != start].sum(), (unseen.boards != start).sum()
            )
        report[f"{prefix}layer"] = probe.layer
        report[f"{prefix}near_misses"] = _explain(network, probe, played, tried)
    report |= {
        "reads": "memory" if seen.by_square else "hidden state",
        "changed_squares": changed,
        "positions": {"fitted": len(seen.plies), "unseen": len(unseen.plies)},
    }
    probe.write(weights_out, dreamer.hash)
    write_json(report_out, dict(sorted(report.items())))


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None


def _symbols(rules: Rules) -> str:
    walls = "*" if "*" in rules.start_fen else ""
    return "." + walls + "".join(letter.upper() + letter for letter in rules.pieces)


def _encode(symbols: str, boards: list[str]) -> np.ndarray:
    table = bytes.maketrans(symbols.encode(), bytes(range(len(symbols))))
    return np.frombuffer("".join(boards).encode().translate(table), np.uint8).reshape(len(boards), -1)


def _choose(dreamer: Dreamer, corpus: Path, split: Split, wanted: int, seed: int) -> list[_Excerpt]:
    """Half the positions of each game: neighbours are nearly the same, so more games teach more."""
    random, games = stream(seed, f"probe {split}"), read_games(corpus, split, wanted // 4)
    excerpts = []
    for index in random.permutation(len(games)):
        moves, game = games[index][0][: dreamer.context_plies], new_game(dreamer.rules)
        plies = 1 + np.sort(random.permutation(len(moves))[: min(wanted, (len(moves) + 1) // 2)])
        boards = [game.extend(moves[len(game.moves) : ply]).board for ply in plies]
        excerpts.append(_Excerpt(moves, plies, boards))
        if not (wanted := wanted - len(plies)):
            break
    return excerpts


def _read(dreamer: Dreamer, excerpts: list[_Excerpt]) -> Positions:
    return Positions(
        np.concatenate([dreamer.probed(moves)[:, plies] for moves, plies, _ in excerpts], 1),
        np.concatenate([excerpt.plies for excerpt in excerpts]),
        _encode(_symbols(dreamer.rules), [board for excerpt in excerpts for board in excerpt.boards]),
    )


def _explain(
    dreamer: Dreamer, probe: Probe, games: list[dict[str, Any]], attempts: list[dict[str, Any]]
) -> dict[str, Any]:
    """How many of the harness's near-misses are legal on the board that the probe reads at their ply."""
    turns: dict[int, dict[int, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        if not attempt["legal"]:
            turns[attempt["game"]][attempt["ply"]].append(attempt)
    judged, believed = Counter[str](), Counter[str]()
    for row in games:
        if not (misses := turns.get(row["game"])):
            continue
        beliefs = probe.beliefs(dreamer.probed(row["moves"][: max(misses)]))
        game = new_game(dreamer.rules)
        for ply in sorted(misses):
            legal = legal_as_believed(game.extend(row["moves"][len(game.moves) : ply]), beliefs[ply].board)
            if legal is not None:
                judged.update(miss["reason"] for miss in misses[ply])
                believed.update(miss["reason"] for miss in misses[ply] if miss["move"] in legal)

    def tally(part: int, whole: int) -> dict[str, Any]:
        return {"legal_as_believed": part, "judged": whole, "share": _share(part, whole)}

    by_reason = {reason: tally(believed[reason], count) for reason, count in judged.most_common()}
    return tally(believed.total(), judged.total()) | {"by_reason": by_reason}
