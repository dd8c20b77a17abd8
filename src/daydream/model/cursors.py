"""A network's place in many games at once. All it is ever told is the moves."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from daydream.model.layout import Layout
from daydream.model.network import CharacterNetwork, Pass, PlyNetwork, State
from daydream.model.sampling import UNIFORMS, Draw, Sampling, pick
from daydream.model.tokenizers import CharacterTokenizer, PlyTokenizer

Candidates = Sequence[Sequence[str]]


class Cursor(Protocol):
    """A row for each game. The games are all at the same ply."""

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        """Keep only these rows, renumbered from 0, and give each its next move."""

    def draw(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Draw]]:
        """Attempts for each row, from uniforms [rows, attempts, UNIFORMS]."""

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        """For each row, the chance that one attempt is each of its candidates."""


def _select(state: State, rows: Sequence[int]) -> State:
    return [memory[list(rows)] for memory in state]


class PlyCursor:
    """Keeps each game's state, so that a ply costs one position however long the game is."""

    @torch.no_grad()
    def __init__(
        self, network: PlyNetwork, tokenizer: PlyTokenizer, moves: Sequence[str], games: int
    ) -> None:
        self._network, self._tokenizer, self._positions = network, tokenizer, len(moves) + 1
        whole = read_plies(network, tokenizer, moves)
        self._view, self._state = network.view(whole).take([-1] * games), _select(whole.state, [0] * games)

    @torch.no_grad()
    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        layout = Layout(np.ones(len(rows), np.int64), self._network.device, self._positions)
        state = (
            self._state if list(rows) == list(range(len(self._view.hidden))) else _select(self._state, rows)
        )
        step = self._network(self._tensor(self._tokenizer.encode(moves)), layout, state)
        self._view, self._state = self._network.view(step), step.state
        self._positions += 1

    @torch.no_grad()
    def draw(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Draw]]:
        head, view = self._network.head, self._view.take(list(rows))
        of_origins = sampling.chances(head.origins(view).logits)
        origins = pick(of_origins, uniforms[..., 0])
        choice, promotion = head.targets(view, self._tensor(origins))
        of_targets = sampling.chances(choice.logits)
        targets = pick(of_targets, uniforms[..., 1:2])
        of_promotions = sampling.chances(head.promotions(promotion, self._tensor(targets)))
        promotions = pick(of_promotions, uniforms[..., 2:3])
        later = np.take_along_axis(of_targets, targets, 2) * np.take_along_axis(of_promotions, promotions, 2)
        chances = np.take_along_axis(of_origins, origins, 1) * later[..., 0]
        tokens = np.concatenate([origins[..., None], targets, promotions], 2).tolist()
        return [
            list(map(Draw, self._tokenizer.decode(row), p))
            for row, p in zip(tokens, chances.tolist(), strict=True)
        ]

    @torch.no_grad()
    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        head, view = self._network.head, self._view.take(list(rows))
        counts = [len(own) for own in candidates]
        spelt = {move: self._tokenizer.tokens(move) for move in set().union(*candidates)}
        parsed, row = [spelt[move] for own in candidates for move in own], np.repeat(range(len(rows)), counts)
        origins, targets, promotions = (
            np.array([tokens or (0, 0, 0) for tokens in parsed], np.int64).reshape(-1, 3).T
        )
        # Targets are scored once for each of a row's distinct origins.
        asked = np.zeros((len(rows), head.squares), np.bool_)
        asked[row, origins] = True
        distinct = np.argsort(~asked, axis=1, kind="stable")[:, : max(1, asked.sum(1).max())]
        which = (asked.cumsum(1) - 1)[row, origins]
        choice, promotion = head.targets(view, self._tensor(distinct))
        of_promotions = sampling.chances(head.promotions(promotion[row, which], self._tensor(targets)))
        chances = (
            sampling.chances(head.origins(view).logits)[row, origins]
            * sampling.chances(choice.logits)[row, which, targets]
            * of_promotions[np.arange(len(parsed)), promotions]
            * [tokens is not None for tokens in parsed]
        )
        return np.split(chances, np.cumsum(counts)[:-1])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._network.device)


def read_plies(network: PlyNetwork, tokenizer: PlyTokenizer, moves: Sequence[str]) -> Pass:
    tokens = np.concatenate([np.zeros((1, 3), np.int64), tokenizer.encode(moves)])
    return network(
        torch.from_numpy(tokens).to(network.device), Layout(np.array([len(tokens)]), network.device)
    )


def read_text(network: CharacterNetwork, tokenizer: CharacterTokenizer, moves: Sequence[str]) -> Pass:
    """Reads the end of the game's line, as the reference does, leaving room in the context for an attempt."""
    text = "\n" + "".join(f"{move} " for move in moves)
    tokens = torch.from_numpy(tokenizer.encode(text[UNIFORMS - network.settings.context :])).to(
        network.device
    )
    return network(tokens, Layout(np.array([len(tokens)]), network.device))


class TextCursor:
    """Reads a game's line once a turn, then spells all its attempts side by side from the saved state.

    An attempt ends at a space or a newline, or after 8 characters.
    """

    def __init__(
        self, network: CharacterNetwork, tokenizer: CharacterTokenizer, moves: Sequence[str], games: int
    ) -> None:
        self._network, self._tokenizer = network, tokenizer
        self._games = [list(moves) for _ in range(games)]
        self._stops = tokenizer.encode(" \n")
        tokenizer.encode("".join(moves))

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        self._games = [[*self._games[row], move] for row, move in zip(rows, moves, strict=True)]

    def draw(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Draw]]:
        drawn = []
        for row, own in zip(rows, uniforms, strict=True):
            tokens, chances = self._spell(row, sampling, np.zeros(own.shape, np.int64), own)
            words = (
                self._tokenizer.decode(word).replace("\n", " ").split(" ")[0] for word in tokens.tolist()
            )
            drawn.append(list(map(Draw, words, chances.tolist())))
        return drawn

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        return [self._score(row, own, sampling) for row, own in zip(rows, candidates, strict=True)]

    def _score(self, row: int, candidates: Sequence[str], sampling: Sampling) -> np.ndarray:
        letters = set(self._tokenizer.vocabulary) - set(" \n")
        possible = [len(move) <= UNIFORMS and set(move) <= letters for move in candidates]
        text = "".join((move * ok).ljust(UNIFORMS) for move, ok in zip(candidates, possible, strict=True))
        return (
            self._spell(row, sampling, self._tokenizer.encode(text).reshape(-1, UNIFORMS), None)[1] * possible
        )

    @torch.no_grad()
    def _spell(
        self, row: int, sampling: Sampling, tokens: np.ndarray, uniforms: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Follow `tokens`, or draw them if there are uniforms. Returns them, and each word's chance."""
        network, whole = self._network, read_text(self._network, self._tokenizer, self._games[row])
        going, chance = np.arange(len(tokens)), np.ones(len(tokens))
        hidden, state = whole.hidden[-1:].expand(len(tokens), -1), _select(whole.state, [0] * len(tokens))
        for place in range(UNIFORMS):
            chances = sampling.chances(network.logits(hidden), centre=False)
            if uniforms is not None:
                tokens[going, place] = pick(chances, uniforms[going, place : place + 1])[:, 0]
            chosen = tokens[going, place]
            stops = np.isin(chosen, self._stops)
            chance[going] *= np.where(
                stops, chances[:, self._stops].sum(1), chances[np.arange(len(going)), chosen]
            )
            going, kept = going[~stops], np.flatnonzero(~stops)
            if len(going) == 0 or place == UNIFORMS - 1:
                break
            layout = Layout(np.ones(len(going), np.int64), network.device, len(whole.hidden) + place)
            step = network(
                torch.from_numpy(chosen[kept]).to(network.device), layout, _select(state, kept.tolist())
            )
            hidden, state = step.hidden, step.state
        return tokens, chance
