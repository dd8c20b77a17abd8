"""The set-up that the three stages share when they fit probes."""

from pathlib import Path
from typing import NamedTuple

from daydream.probes.belief import Probe, probed_activation
from daydream.probes.linear_probe import ProbeExamples, choose_best_layer, fit_linear_probe
from daydream.probes.positions import ProbePositions, choose_positions
from daydream.probes.subjects import ProbedDreamer
from daydream.settings import ProbeSettings
from daydream.util.seeds import stream


class ProbeStudy(NamedTuple):
    """The positions to fit probes on, the positions to score them on, and the seed of the fitting.

    Networks that are probed in the same study can be compared like for like.
    """

    training: ProbePositions  # from training games
    validation: ProbePositions  # from validation games, and a quarter as many
    seed: int

    @classmethod
    def from_corpus(cls, dreamer: ProbedDreamer, corpus: Path, settings: ProbeSettings) -> "ProbeStudy":
        return cls(
            choose_positions(dreamer, corpus, "train", settings.positions, settings.seed),
            choose_positions(dreamer, corpus, "validation", settings.positions // 4, settings.seed),
            settings.seed,
        )

    def fit(self, examples: ProbeExamples, layer: int = 0) -> Probe:
        """Fit a probe by softmax regression. `layer` is only recorded in the probe."""
        return fit_linear_probe(examples, self.training.symbols, stream(self.seed, "probe batches"), layer)

    def choose_layer(self, dreamer: ProbedDreamer, examples_by_name: dict[str, ProbeExamples]) -> int:
        """Return the layer that holds the board best, or 0 for a model that is probed in its memory."""
        if dreamer.probed_in_memory:
            return 0
        examples_by_layer = [examples_by_name[name] for name in dreamer.layer_names]
        return choose_best_layer(examples_by_layer, self.training.symbols)


def activations_to_probe(dreamer: ProbedDreamer) -> list[str]:
    """Return the names of all the dreamer's layers, and then that of its memory if it is probed there."""
    names = list(dreamer.layer_names)
    if dreamer.probed_in_memory:
        names.append(probed_activation(dreamer, 0))
    return names
