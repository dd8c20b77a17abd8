"""Opens a Hugging Face model to the probes and the edits: its layers can be read, and steered."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from daydream.model.activations import LazyActivation
from daydream.model.interventions import adding_to_layers
from daydream.model.network import layer_name
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.huggingface.backend import HuggingFaceBackend
from daydream.model.outside.huggingface.tokenizing import Tokens
from daydream.util.errors import DaydreamError

# The length of the games that the model trained on is unknown, so it is studied in the first so many plies.
STUDIED_PLIES = 80


@dataclass(frozen=True, eq=False)
class InspectedDreamer(OutsideDreamer):
    """A Hugging Face model as a dreamer, with those members of `Dreamer` that the probes use."""

    backend: HuggingFaceBackend

    has_beliefs = False
    probed_in_memory = False
    trained_on_boards = False  # as far as anyone can tell

    @cached_property
    def layer_modules(self) -> list[nn.Module]:
        """The decoder's blocks. Architectures name their list differently, so it is found by its length."""
        model = self.backend.model
        count = getattr(model.config.get_text_config(), "num_hidden_layers", None)
        for module in model.get_decoder().modules():
            if isinstance(module, nn.ModuleList) and len(module) == count:
                return list(module)
        raise DaydreamError(f"The layers of {self.settings.model} cannot be found, so it cannot be probed.")

    @property
    def layer_names(self) -> list[str]:
        return [layer_name(layer) for layer in range(len(self.layer_modules) + 1)]

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Sequence[np.ndarray]]:
        """Return each layer's output at the last token of each position's prompt, as `Dreamer` would."""
        compute = lru_cache(maxsize=1)(lambda game: self._layers_along(games[game]))

        def read(name: str, game: int) -> np.ndarray:
            return compute(game)[self.layer_names.index(name)]

        return {name: LazyActivation(read, name, len(games)) for name in self.layer_names}

    @contextmanager
    def steering(self, vectors: Mapping[int, np.ndarray]) -> Iterator[None]:
        """Within the block, add a vector to some layers' output at every token. Layers count from 1."""
        # A new cache reads its first token at once, so the layers must be steered before it is made.
        with adding_to_layers(self.layer_modules, vectors), self.backend.separate_cache():
            yield

    def untrained(self, seed: int) -> "InspectedDreamer":
        """Return a dreamer of the same architecture with random weights, as a control."""
        return replace(self, backend=self.backend.untrained(seed))

    def _layers_along(self, moves: Sequence[str]) -> np.ndarray:
        """Return [layers + 1, plies + 1, width] for one game in UCI."""
        prompts = [self.backend.prompt_tokens(prompt) for prompt in self.prompts_along(moves)]
        by_ply = []
        text: Tokens = ()
        for prompt in reversed(prompts):
            # One pass serves every prompt that begins a longer one. A template or a cut may prevent that.
            if text[: len(prompt)] != prompt:
                text = prompt
                layers = self._read_layers(text)
            by_ply.append(layers[:, len(prompt) - 1])
        return torch.stack(by_ply[::-1], 1).numpy()

    @torch.inference_mode()
    def _read_layers(self, text: Tokens) -> Tensor:
        """Return [layers + 1, tokens, width]. `output_hidden_states` would give the last layer normalised."""
        recorded: list[Tensor] = []

        def record(_layer: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
            if not recorded:
                recorded.append(args[0] if args else kwargs["hidden_states"])
            recorded.append(output[0] if isinstance(output, tuple) else output)

        model = self.backend.model
        with ExitStack() as hooks:
            for layer in self.layer_modules:
                hooks.enter_context(layer.register_forward_hook(record, with_kwargs=True))
            model.get_decoder()(input_ids=torch.tensor([text], device=model.device), use_cache=False)
        return torch.cat(recorded).float().cpu()
