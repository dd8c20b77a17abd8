"""The base class of every family's network."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from daydream.model.encoding import EncodedGames, EncodedPosition, NetworkOutput
from daydream.model.interventions import Interceptor, Intervention, Interventions, chained
from daydream.results.model import ModelFile
from daydream.settings import ModelSettings
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

# The submodule that holds a user's own layer has this in its name. It initialises itself.
USER_LAYER_MARK = ".mixer.user_layer."


class Network(nn.Module):
    """A family's weights, with the facts about the family that other packages need.

    Users know it as `Dreamer.module`. Its `forward` is their one pass from games to log-probabilities.
    Training and sampling call `run_layers`, and then compute only what they need. Every path must call the
    submodules, and must not borrow their weights or write to their outputs, or a user's hooks would mislead.

    The names of a subclass's submodules and parameters are the names in the weights file, and the order in
    which they are created decides their random initial values. To change either is to change the model.
    """

    # Roughly how many positions of the context one move takes.
    tokens_per_ply: ClassVar[int]
    # The format of the model folder that this network is saved in.
    version: ClassVar[int] = ModelFile.FORMAT
    # How many attempts to sample or score in one call. It bounds the memory that a call takes.
    max_attempts_per_call: ClassVar[int] = 4096
    # Whether each turn costs a pass over the whole game, and not just over its last move.
    needs_full_pass: ClassVar[bool] = False
    # Whether a probe should look for the board in the activation "memory", and not in the layers.
    probed_in_memory: ClassVar[bool] = False

    def __init__(self, settings: ModelSettings, tokenizer: Any, piece_types: int) -> None:
        """Make the layers, for a rule set with so many types of piece.

        The weights mean nothing yet. Use `untrained` for random ones, or `uninitialised` to load stored ones.
        """
        super().__init__()
        self.settings = settings
        self.tokenizer = tokenizer
        self._piece_types = piece_types
        self.interventions: Interventions = {}

    @classmethod
    def uninitialised(cls, settings: ModelSettings, tokenizer: Any, piece_types: int, seed: int = 0) -> Self:
        """Return a network to load weights into. `seed` is for any layer of the user's own."""
        # Layers draw from torch's global random stream, which belongs to the caller.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return cls(settings, tokenizer, piece_types).eval()

    @classmethod
    def untrained(cls, settings: ModelSettings, tokenizer: Any, piece_types: int, seed: int = 0) -> Self:
        """Return a network whose weights are drawn at random from `seed`."""
        network = cls.uninitialised(
            settings, tokenizer, piece_types, int(stream(seed, "user layers").integers(2**63))
        )
        random = torch.Generator().manual_seed(int(stream(seed, "weights").integers(2**63)))
        for name, parameter in network.named_parameters():
            # Our only vectors are the norms' gains, which start at 1.
            if parameter.dim() > 1 and USER_LAYER_MARK not in name:
                nn.init.normal_(parameter, std=network.init_std(name, parameter), generator=random)
        return network

    def plain_copy(self) -> Self:
        """Return a copy with no hooks and no interventions, for a measurement that will outlast them."""
        network = self.uninitialised(self.settings, self.tokenizer, self._piece_types)
        network.load_state_dict(self.state_dict())
        return network.to(self.device)

    def snapshot(self) -> Self:
        """Return a copy that keeps the present weights, hooks and interventions, whatever happens later."""
        shared = [self.settings, self.tokenizer, self.interventions]
        return copy.deepcopy(self, {id(each): each for each in shared})

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def size(self) -> int:
        return sum(weights.numel() for weights in self.state_dict().values())

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return the array as a tensor on this network's device."""
        return torch.from_numpy(array).to(self.device)

    def init_std(self, name: str, parameter: Tensor) -> float:
        """Return the standard deviation of a parameter's random initial values."""
        raise NotImplementedError

    @property
    def vocabulary(self) -> list[str]:
        """The text that each column of `NetworkOutput.log_probs` stands for."""
        raise NotImplementedError

    def game_tokens(self, moves: Sequence[str]) -> np.ndarray:
        """Return the rows of one game, for `EncodedGames.tokens`."""
        raise NotImplementedError

    def position_rows(self, moves: Sequence[str]) -> np.ndarray:
        """Return the row at which each position of a game has been read: before each ply, and at the end."""
        return self.tokens_per_ply * np.arange(len(moves) + 1)

    def encode(
        self, games: Sequence[Sequence[str]], starts: Sequence[EncodedPosition | None] = ()
    ) -> EncodedGames:
        """Return games in UCI as the input of `forward`."""
        by_game = [self.game_tokens(moves) for moves in games]
        counts = [len(rows) for rows in by_game]
        tokens = self.tensor(np.concatenate(by_game))
        return EncodedGames(
            self.tokenizer, [list(moves) for moves in games], tokens, counts, starts if any(starts) else ()
        )

    def forward(self, games: EncodedGames) -> NetworkOutput:
        """Return the log-probabilities of what comes next, all along the games. It is differentiable."""
        raise NotImplementedError

    def check_input(self, games: object) -> None:
        """Refuse anything that `encode` did not make for a network with this tokenizer."""
        if not isinstance(games, EncodedGames) or games.tokenizer != self.tokenizer:
            raise DaydreamError(
                "The module takes what its own dreamer encodes: module(dreamer.encode(games))."
            )

    def activations(self, games: EncodedGames) -> dict[str, Tensor]:
        """Return the layers' activations by name, each as [positions, …] with the games end to end.

        A game has a position before each of its plies, and one after the last.
        """
        raise NotImplementedError

    @property
    def activation_names(self) -> list[str]:
        """The names that `activations` gives, followed by `costly_names`."""
        layers = [layer_name(layer) for layer in range(len(self.settings.layers) + 1)]
        for layer, kind in enumerate(self.settings.layers, 1):
            if kind == "recurrence":
                layers += [f"{layer_name(layer)}.{part}" for part in ("memory", "query", "erase", "write")]
        return layers + (["memory"] if self.tokenizer.kind == "ply" else []) + self.costly_names

    @property
    def costly_names(self) -> list[str]:
        """The names of the activations that take too much time or memory for `activations` to give."""
        layers = enumerate(self.settings.layers, 1)
        return [f"{layer_name(layer)}.attention" for layer, kind in layers if kind == "attention"]

    def costly_activations(self, game: EncodedGames) -> dict[str, Tensor]:
        """Return the activations of `costly_names` in one game, each as [positions, …]."""
        recorded: dict[str, list[Tensor]] = {name: [] for name in self.costly_names}

        def recorder(name: str) -> Intervention:
            def record(x: Tensor) -> Tensor:
                recorded[name].append(x)
                return x

            return record

        with self.intervening(chained(self.interventions, {name: recorder(name) for name in recorded})):
            self(game)
        [moves] = game.moves
        rows = self.position_rows(moves)[-game.lengths[0] :]
        return {name: _join_passes(parts)[self.tensor(rows)] for name, parts in recorded.items()}

    @contextmanager
    def intervening(self, interventions: Interventions) -> Iterator[None]:
        """Within the block, apply these interventions and no others."""
        earlier = self.interventions
        self.interventions = interventions
        try:
            yield
        finally:
            self.interventions = earlier

    def interceptor(self, lengths: Sequence[int] | np.ndarray) -> Interceptor:
        """Return what applies the present interventions, in a pass over games with so many rows."""
        return Interceptor(self.interventions, list(map(int, lengths)) if self.interventions else ())


def _join_passes(parts: list[Tensor]) -> Tensor:
    """Join an activation from the passes over one game. Attention has fewer keys in an earlier pass."""
    width = parts[-1].shape[-1]
    return torch.cat([nn.functional.pad(part, (0, width - part.shape[-1])) for part in parts])


def move_log_probs(network: Network, games: EncodedGames, log_probs: Tensor) -> Tensor:
    """Return the log-probability of each move [moves], for a network that predicts its own tokens."""
    # A game's last row is paired with the next game's first token, and belongs to no move.
    of_next_token = log_probs.gather(1, games.tokens.to(log_probs.device).roll(-1)[:, None])[:, 0]
    by_move: list[Tensor] = []
    for moves, rows in zip(games.moves, of_next_token.split(games.lengths), strict=True):
        by_move += rows[:-1].split(np.diff(network.position_rows(moves)).tolist())
    return torch.stack([tokens.sum() for tokens in by_move]) if by_move else of_next_token[:0]


def layer_name(layer: int) -> str:
    """Return the name of a layer's output among the activations. Layer 0 is the embedding."""
    return f"layer.{layer}"


class Objective(Protocol):
    """What the trainer needs to train one family of model: its batches, and its loss on them.

    A batch depends on its random stream alone, so a resumed run needs no state from the objective.
    """

    macs_per_position: int  # the multiply-adds in the weight matrices, for one position of a batch

    def batch(self, size: int, random: Generator) -> Any:
        """Draw a batch of about `size` positions."""

    def loss_terms(self, batch: Any, random: Generator) -> dict[str, Tensor]:
        """Return the weighted terms by name. The loss is their sum."""

    def games_in(self, batch: Any) -> list[list[str]]:
        """Return a batch's games in UCI, each from its start."""

    def validation_loss(self, games: Sequence[list[str]]) -> float:
        """Return the mean cross-entropy of a move in these games. A character model's is of a character."""

    def close(self) -> None:
        """Release the files that hold the training games."""
