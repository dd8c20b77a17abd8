"""The probe stage: how well a model holds the board, and how many near-misses its own board allows."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from daydream.game.games import new_game
from daydream.model.dreamer import Dreamer
from daydream.near_misses.false_memories import legal_as_believed
from daydream.probes.belief import Probe, believed, probed_name
from daydream.probes.linear_probe import Examples, best_layer, commonest, fit, predict
from daydream.probes.positions import Positions, choose_positions
from daydream.probes.scores import breakdowns, overall
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ProbeSettings
from daydream.util.files import write_json
from daydream.util.parquet import read_rows
from daydream.util.seeds import stream


class Study(NamedTuple):
    """Positions of training games to fit on, and of validation games to score on."""

    seen: Positions
    unseen: Positions
    seed: int

    @classmethod
    def of(cls, dreamer: Dreamer, corpus: Path, settings: ProbeSettings) -> "Study":
        return cls(
            choose_positions(dreamer, corpus, "train", settings.positions, settings.seed),
            choose_positions(dreamer, corpus, "validation", settings.positions // 4, settings.seed),
            settings.seed,
        )

    def fit(self, examples: Examples, layer: int = 0) -> Probe:
        return fit(examples, self.seen.symbols, stream(self.seed, "probe batches"), layer)

    def choose_layer(self, dreamer: Dreamer, seen: dict[str, Examples]) -> int:
        if dreamer.network.probed_in_memory:
            return 0
        return best_layer([seen[name] for name in dreamer.layer_names], self.seen.symbols)


def probed_names(dreamer: Dreamer) -> list[str]:
    return list(dict.fromkeys([*dreamer.layer_names, probed_name(dreamer, 0)]))


def fit_probe(
    model: Path, corpus: Path, attempts: Path, games: Path, weights_out: Path, report_out: Path,
    settings: ProbeSettings, engine: EngineSettings = BUNDLED_ENGINE,
) -> None:  # fmt: skip
    """Probe every layer, and do the same for an untrained network."""
    dreamer = Dreamer.open(model, engine)
    study = Study.of(dreamer, corpus, settings)
    played = read_rows(games)
    tried = read_rows(attempts)
    majority = overall(study.unseen, commonest(study.seen.boards, study.seen.symbols))
    report: dict[str, Any] = {
        "model": dreamer.hash,
        "trained_on_boards": dreamer.trained_on_boards,
        "reads": "memory" if dreamer.network.probed_in_memory else "hidden state",
        "positions": {"fitted": len(study.seen.plies), "unseen": len(study.unseen.plies)},
        "majority": majority,
    }
    headlines = {"majority_": majority}
    # The trained network goes last, as its probe is the one to keep.
    for name, prefix, network in (
        ("untrained", "untrained_", dreamer.untrained(settings.seed)),
        ("trained", "", dreamer),
    ):
        probe, report[name] = _examine(network, study)
        headlines[prefix] = report[name]
        report[f"{prefix}layer"] = probe.layer
        report[f"{prefix}near_misses"] = _explain(network, probe, played, tried)
    report |= {f"{prefix}accuracy": scores["squares"]["rate"] for prefix, scores in headlines.items()}
    report["changed_squares"] = {
        f"{prefix}accuracy": scores.get("changed_squares", {}).get("rate")
        for prefix, scores in headlines.items()
    }
    if dreamer.has_beliefs:
        memory = study.unseen.examples(dreamer, ["memory"])["memory"].states
        report["own_memory"] = overall(study.unseen, dreamer.memory().logits(memory).argmax(1))
    probe.write(weights_out, dreamer.hash)
    write_json(report_out, dict(sorted(report.items())))


def _examine(dreamer: Dreamer, study: Study) -> tuple[Probe, dict[str, Any]]:
    """The probe of the best layer, and every score."""
    seen = study.seen.examples(dreamer, probed_names(dreamer))
    unseen = study.unseen.examples(dreamer, probed_names(dreamer))
    layer = study.choose_layer(dreamer, seen)
    best = probed_name(dreamer, layer)
    probes = {name: study.fit(examples, layer) for name, examples in seen.items()}
    read = {name: predict(probe, unseen[name]) for name, probe in probes.items()}
    layers = {name: overall(study.unseen, boards) for name, boards in read.items()}
    frames = {
        name: overall(study.unseen, _with_one_map(study, seen[best], unseen[best], relative))
        for name, relative in (("white_or_black", False), ("mine_or_theirs", True))
    }
    return probes[best], {
        **layers[best],
        "layers": layers,
        "frames": frames,
        **breakdowns(study.unseen, read[best]),
    }


def _with_one_map(study: Study, seen: Examples, unseen: Examples, relative: bool) -> np.ndarray:
    """The unseen boards, read by one map for both sides, which if `relative` learns "mine" and "theirs"."""
    symbols = study.seen.symbols
    swapped = np.array([symbols.index(symbol.swapcase()) for symbol in symbols], np.uint8)

    def turned(boards: np.ndarray, plies: np.ndarray) -> np.ndarray:
        return np.where((relative & (plies % 2 == 1))[:, None], swapped[boards], boards)

    probe = study.fit(Examples(seen.states, 0 * seen.plies, turned(seen.boards, seen.plies)))
    return turned(predict(probe, unseen), unseen.plies)


def _explain(
    dreamer: Dreamer, probe: Probe, games: list[dict[str, Any]], attempts: list[dict[str, Any]]
) -> dict[str, Any]:
    """How many of the harness's near-misses are legal on the board that the dreamer believed in."""
    turns: dict[int, dict[int, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        if not attempt["legal"]:
            turns[attempt["game"]][attempt["ply"]].append(attempt)
    judged, allowed = Counter[str](), Counter[str]()

    def is_allowed(miss: dict[str, Any], legal: list[str]) -> bool:
        """Under forgetting, an attempt was made on a belief of its own."""
        return (
            miss["legal_as_believed"] if miss.get("belief") and dreamer.has_beliefs else miss["move"] in legal
        )

    for row in games:
        if not (misses := turns.get(row["game"])):
            continue
        beliefs = believed(dreamer, probe, row["moves"][: max(misses)])
        game = new_game(dreamer.rules)
        for ply in sorted(misses):
            legal = legal_as_believed(game.extend(row["moves"][len(game.moves) : ply]), beliefs[ply].board)
            if legal is not None:
                judged.update(miss["reason"] for miss in misses[ply])
                allowed.update(miss["reason"] for miss in misses[ply] if is_allowed(miss, legal))

    def tally(part: int, whole: int) -> dict[str, Any]:
        return {"legal_as_believed": part, "judged": whole, "share": part / whole if whole else None}

    by_reason = {reason: tally(allowed[reason], count) for reason, count in judged.most_common()}
    return tally(allowed.total(), judged.total()) | {"by_reason": by_reason}
