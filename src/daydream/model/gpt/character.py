"""The reference's model: it reads a game as a line of characters, and spells its attempts."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import Output, Slots, Trunk, select
from daydream.model.protocol import Candidates, likeliest_sampled
from daydream.model.sampling import UNIFORMS, Sample, Sampling, pick
from daydream.model.tokenizers import CharacterTokenizer
from daydream.settings import ModelSettings


class CharacterNetwork(Trunk):
    """Its output layer is its embedding."""

    tokens_per_ply = 5
    attempts_at_once = 64
    needs_full_pass = True
    tokenizer: CharacterTokenizer

    def __init__(self, settings: ModelSettings, tokenizer: CharacterTokenizer, kinds: int) -> None:
        super().__init__(settings, tokenizer, kinds)
        characters = len(tokenizer.vocabulary)
        self.stack(characters, Slots(settings.width, 1, characters))

    def rows(self, tokens: Tensor, layout: PackedBatch) -> Tensor:
        return tokens[:, None]

    def logits(self, hidden: Tensor) -> Tensor:
        return (hidden @ self.embedding.rows.T).float()

    def read(self, moves: Sequence[str]) -> Output:
        """The end of the game's line, as the reference reads it, with room in the context for an attempt."""
        text = "\n" + "".join(f"{move} " for move in moves)
        tokens = self.tokenizer.encode(text[UNIFORMS - self.settings.context :])
        return self(self.tensor(tokens), PackedBatch(np.array([len(tokens)]), self.device))

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        """At the space that ends each move."""
        parts = []
        for moves in games:
            # One pass serves every ply whose line fits the context. Each later ply has a window of its own.
            ends = np.cumsum([0, *(len(move) + 1 for move in moves)])
            fit = int((ends < self.settings.context - UNIFORMS).sum())
            passes = [(fit - 1, ends[:fit].tolist()), *((ply, [-1]) for ply in range(fit, len(ends)))]
            for plies, places in passes:
                parts.append({name: x[places] for name, x in self.named(self.read(moves[:plies])).items()})
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    def init_std(self, name: str, parameter: Tensor) -> float:
        """GPT-2's."""
        return 0.02 * (2 * len(self.blocks)) ** -0.5 if name.endswith("proj.weight") else 0.02


class CharacterDecodeState:
    """Reads a game's line once a turn, then spells all its attempts side by side from the saved state.

    An attempt ends at a space or a newline, or after 8 characters.
    """

    def __init__(self, network: CharacterNetwork, moves: Sequence[str], games: int) -> None:
        self._network = network
        self._tokenizer = network.tokenizer
        self._games = [list(moves) for _ in range(games)]
        self._stops = self._tokenizer.encode(" \n")
        self._tokenizer.check(moves)  # refuses a stray character, even one before the window

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        self._games = [[*self._games[row], move] for row, move in zip(rows, moves, strict=True)]

    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        drawn = []
        for row, own in zip(rows, uniforms, strict=True):
            tokens, probabilities = self._spell(row, sampling, np.zeros(own.shape, np.int64), own)
            words = (
                self._tokenizer.decode(word).replace("\n", " ").split(" ")[0] for word in tokens.tolist()
            )
            drawn.append(list(map(Sample, words, probabilities.tolist())))
        return drawn

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        return [self._score(row, own, sampling) for row, own in zip(rows, candidates, strict=True)]

    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        return likeliest_sampled(self, rows, count)

    def _score(self, row: int, candidates: Sequence[str], sampling: Sampling) -> np.ndarray:
        letters = set(self._tokenizer.vocabulary) - set(" \n")
        possible = [len(move) <= UNIFORMS and set(move) <= letters for move in candidates]
        text = "".join((move * ok).ljust(UNIFORMS) for move, ok in zip(candidates, possible, strict=True))
        _, probabilities = self._spell(
            row, sampling, self._tokenizer.encode(text).reshape(-1, UNIFORMS), None
        )
        return probabilities * possible

    @torch.no_grad()
    def _spell(
        self, row: int, sampling: Sampling, tokens: np.ndarray, uniforms: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Follow `tokens`, or draw them if there are uniforms. Returns them, and each word's probability."""
        network = self._network
        line = network.read(self._games[row])
        hidden = line.hidden[-1:].expand(len(tokens), -1)
        state = select(line.state, [0] * len(tokens))
        going = np.arange(len(tokens))
        of_words = np.ones(len(tokens))
        for place in range(UNIFORMS):
            of_next = sampling.probabilities(network.logits(hidden), centre=False)  # [going, characters]
            if uniforms is not None:
                tokens[going, place] = pick(of_next, uniforms[going, place : place + 1])[:, 0]
            chosen = tokens[going, place]
            stops = np.isin(chosen, self._stops)
            of_words[going] *= np.where(
                stops, of_next[:, self._stops].sum(1), of_next[np.arange(len(going)), chosen]
            )
            kept = np.flatnonzero(~stops)
            going = going[kept]
            if len(going) == 0 or place == UNIFORMS - 1:
                break
            layout = PackedBatch(np.ones(len(going), np.int64), network.device, len(line.hidden) + place)
            output = network(network.tensor(chosen[kept]), layout, select(state, kept.tolist()))
            hidden = output.hidden
            state = output.state
        return tokens, of_words
