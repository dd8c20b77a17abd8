"""The character model, which reads a game as a line of text and writes its attempts a character at a time.

It reproduces the *reference*: Romello Goodman's Daydream, the system that this project is measured against.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from daydream.model.encoding import EncodedGames, NetworkOutput
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import RecurrenceShape, Trunk, TrunkOutput, select_sequences
from daydream.model.network import move_log_probs
from daydream.model.protocol import Candidates, likeliest_by_sampling
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sample, Sampling, sample_indices
from daydream.model.tokenizers import CharacterTokenizer
from daydream.settings import ModelSettings

MAX_ATTEMPT_LENGTH = UNIFORMS_PER_ATTEMPT  # Each character uses one of an attempt's random numbers.
_STOP_CHARACTERS = " \n"


class CharacterNetwork(Trunk):
    """A trunk over characters, whose output layer shares the embedding's weights."""

    tokens_per_ply = 5
    max_attempts_per_call = 64
    needs_full_pass = True
    tokenizer: CharacterTokenizer

    def __init__(self, settings: ModelSettings, tokenizer: CharacterTokenizer, piece_types: int) -> None:
        super().__init__(settings, tokenizer, piece_types)
        characters = len(tokenizer.vocabulary)
        recurrence = RecurrenceShape(slots=settings.width, gated_tokens=1, gated_rows=characters)
        self.build_layers(characters, recurrence)

    def embedding_rows(self, tokens: Tensor, batch: PackedBatch) -> Tensor:
        return tokens[:, None]

    def logits(self, hidden: Tensor) -> Tensor:
        """Map hidden states […, width] to logits of the next character […, vocabulary]."""
        return (hidden @ self.embedding.rows.T).float()

    @property
    def _max_prompt_length(self) -> int:
        """The number of characters that fit in the context and still leave room for an attempt."""
        return self.settings.context - MAX_ATTEMPT_LENGTH

    @property
    def vocabulary(self) -> list[str]:
        return list(self.tokenizer.vocabulary)

    def game_tokens(self, moves: Sequence[str]) -> np.ndarray:
        return self.tokenizer.encode("\n" + "".join(f"{move} " for move in moves))

    def position_rows(self, moves: Sequence[str]) -> np.ndarray:
        return np.cumsum([0, *(len(move) + 1 for move in moves)])

    def forward(self, games: EncodedGames) -> NetworkOutput:
        """Read the games whole. Sampling cuts a game that is too long for the context, and this does not."""
        self.check_input(games)
        batch = PackedBatch(np.array(games.lengths), self.device)
        log_probs = self.logits(self.run_layers(games.tokens.to(self.device), batch).hidden).log_softmax(1)
        return NetworkOutput(log_probs, move_log_probs(self, games, log_probs))

    def read(self, moves: Sequence[str], attempt: Sequence[int] = ()) -> TrunkOutput:
        """Run the trunk over a game's text, and then over the tokens of an attempt so far.

        As in the reference, a long game is cut to its end.
        """
        tokens = np.array([*self.game_tokens(moves)[-self._max_prompt_length :], *attempt])
        return self.run_layers(self.tensor(tokens), PackedBatch(np.array([len(tokens)]), self.device))

    def activations(self, games: EncodedGames) -> dict[str, Tensor]:
        """Return the activations at the newline that begins a game, and at the space that ends each move."""
        pieces = []
        for moves in games.moves:
            ends = self.position_rows(moves)
            uncut_ends = ends[ends < self._max_prompt_length].tolist()
            # One pass serves all the positions whose text is not cut. Each later one needs its own pass.
            pieces.append(self._activations_at(moves[: len(uncut_ends) - 1], uncut_ends))
            for ply in range(len(uncut_ends), len(ends)):
                pieces.append(self._activations_at(moves[:ply], [-1]))
        return {name: torch.cat([piece[name] for piece in pieces]) for name in pieces[0]}

    def _activations_at(self, moves: Sequence[str], indices: list[int]) -> dict[str, Tensor]:
        """Read a game, and return its activations at the characters with these indices."""
        activations = self.named_activations(self.read(moves))
        return {name: x[indices] for name, x in activations.items()}

    def init_std(self, name: str, parameter: Tensor) -> float:
        """Initialise as GPT-2 does: the layers that add to the residual stream shrink with the depth."""
        if name.endswith("proj.weight"):
            return 0.02 * (2 * len(self.blocks)) ** -0.5
        return 0.02


class CharacterDecodeState:
    """A character model's `DecodeState`.

    It keeps only each game's moves. For a turn it reads the game's text once, and then writes all the
    attempts side by side. An attempt ends at a space or a newline, or after `MAX_ATTEMPT_LENGTH` characters.
    """

    def __init__(self, network: CharacterNetwork, moves: Sequence[str], games: int) -> None:
        """Begin `games` games with the same moves."""
        self._network = network
        self._tokenizer = network.tokenizer
        self._games = [list(moves) for _ in range(games)]
        self._stop_tokens = self._tokenizer.encode(_STOP_CHARACTERS)
        self._tokenizer.check(moves)  # `read` would miss a stray character in the part that it cuts off.

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        self._games = [[*self._games[row], move] for row, move in zip(rows, moves, strict=True)]

    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        samples = []
        for row, game_uniforms in zip(rows, uniforms, strict=True):
            tokens = np.zeros(game_uniforms.shape, np.int64)
            probabilities = self._run_attempts(row, sampling, tokens, game_uniforms)
            moves = map(self._decode_attempt, tokens.tolist())
            samples.append(list(map(Sample, moves, probabilities.tolist())))
        return samples

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        return [self._score_game(row, moves, sampling) for row, moves in zip(rows, candidates, strict=True)]

    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        return likeliest_by_sampling(self, rows, count)

    def _decode_attempt(self, tokens: list[int]) -> str:
        """Return the text before the first space or newline."""
        return self._tokenizer.decode(tokens).replace("\n", " ").split(" ")[0]

    def _score_game(self, row: int, candidates: Sequence[str], sampling: Sampling) -> np.ndarray:
        letters = set(self._tokenizer.vocabulary) - set(_STOP_CHARACTERS)
        is_possible = [len(move) <= MAX_ATTEMPT_LENGTH and set(move) <= letters for move in candidates]
        # An impossible candidate is scored as an empty one, and its probability is then set to 0.
        moves = [move if possible else "" for move, possible in zip(candidates, is_possible, strict=True)]
        padded = "".join(move.ljust(MAX_ATTEMPT_LENGTH) for move in moves)
        tokens = self._tokenizer.encode(padded).reshape(-1, MAX_ATTEMPT_LENGTH)
        return self._run_attempts(row, sampling, tokens, uniforms=None) * is_possible

    @torch.no_grad()
    def _run_attempts(
        self, row: int, sampling: Sampling, tokens: np.ndarray, uniforms: np.ndarray | None
    ) -> np.ndarray:
        """Feed one game's attempts to the network a character at a time, and return their probabilities.

        `tokens` is [attempts, MAX_ATTEMPT_LENGTH]. If there are `uniforms`, of the same shape, then each
        character is sampled and written to `tokens` first.
        """
        network = self._network
        prompt = network.read(self._games[row])
        hidden = prompt.hidden[-1:].expand(len(tokens), -1)
        state = select_sequences(prompt.state, [0] * len(tokens))
        active = np.arange(len(tokens))  # the attempts that have not ended
        probabilities = np.ones(len(tokens))
        for index in range(MAX_ATTEMPT_LENGTH):
            next_probs = sampling.probabilities(network.logits(hidden), centre=False)  # [active, vocabulary]
            if uniforms is not None:
                tokens[active, index] = sample_indices(next_probs, uniforms[active, index : index + 1])[:, 0]
            chosen = tokens[active, index]

            # A space and a newline end the same attempt, so ending has the probability of both.
            has_ended = np.isin(chosen, self._stop_tokens)
            stop_probs = next_probs[:, self._stop_tokens].sum(1)
            chosen_probs = next_probs[np.arange(len(active)), chosen]
            probabilities[active] *= np.where(has_ended, stop_probs, chosen_probs)

            continuing = np.flatnonzero(~has_ended)
            active = active[continuing]
            if len(active) == 0 or index == MAX_ATTEMPT_LENGTH - 1:
                break
            if network.interventions:  # An intervention is given whole games.
                attempts = tokens[active, : index + 1].tolist()
                hidden = torch.stack([network.read(self._games[row], each).hidden[-1] for each in attempts])
                continue
            batch = PackedBatch(np.ones(len(active), np.int64), network.device, len(prompt.hidden) + index)
            state = select_sequences(state, continuing.tolist())
            output = network.run_layers(network.tensor(chosen[continuing]), batch, state)
            hidden = output.hidden
            state = output.state
        return probabilities
