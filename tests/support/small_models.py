"""Tiny chess models in other people's forms, and a route to their moves that uses nothing of Daydream's.

The games come from python-chess, the nanoGPT network is written out here, and `Oracle` runs a network one
whole text at a time, with no cache, padding or tokenizer.
"""

import math
import pickle
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import chess
import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn import functional as F

CHESS_GPT_CHARACTERS = " #+-.0123456789;=BKNOQRabcdefghx"
REFERENCE_CHARACTERS = "\n 12345678abcdefghnqr"


@cache
def habitual_games(count=600, plies=40, seed=0):
    """Return games in UCI whose players favour some moves, so that a tiny model soon learns legal ones."""
    generator = random.Random(seed)
    games = []
    for _ in range(count):
        board = chess.Board()
        while board.ply() < plies and not board.is_game_over():
            moves = list(board.legal_moves)
            [move] = generator.choices(moves, [_liking_for(move.uci()) for move in moves])
            board.push(move)
        games.append([move.uci() for move in board.move_stack])
    return games


@cache
def _liking_for(move):
    return math.exp(6 * random.Random(move).random())


def board_after(moves):
    board = chess.Board()
    for move in moves:
        board.push_uci(move)
    return board


def in_san(moves):
    board = chess.Board()
    return [board.san_and_push(chess.Move.from_uci(move)) for move in moves]


def chess_gpt_text(moves):
    """Write a game as ";1.e4 e5 2.Nf3"."""
    words = [san if ply % 2 else f"{ply // 2 + 1}.{san}" for ply, san in enumerate(in_san(moves))]
    return ";" + " ".join(words)


def chess_gpt_prompt(moves):
    """Write a game up to where the next move begins, as ";1.e4" or ";1.e4 e5 2."."""
    if not moves:
        return ";1."
    text = chess_gpt_text(moves)
    return text if len(moves) % 2 else f"{text} {len(moves) // 2 + 1}."


def reference_prompt(moves):
    return "\n" + "".join(f"{move} " for move in moves)


class _LayerNorm(nn.Module):
    def __init__(self, width, bias):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width)) if bias else None

    def forward(self, x):
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, 1e-5)


def _rotate(x, pairing):
    """Apply RoPE to [texts, heads, positions, head size], taking pairs of features as complex numbers."""
    positions, size = x.shape[-2:]
    angles = torch.outer(torch.arange(positions), 10_000 ** (-torch.arange(0, size, 2) / size))
    real, imaginary = x.chunk(2, -1) if pairing == "halves" else (x[..., 0::2], x[..., 1::2])
    turned = torch.complex(real, imaginary) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([turned.real, turned.imag], -1)


class NanoGPT(nn.Module):
    """A network with nanoGPT's names for its weights.

    With `rope`, which is "halves" or "neighbours", it has the reference's form: RoPE and RMSNorm.
    """

    def __init__(self, vocab_size, rope=None, bias=False, n_layer=2, n_head=2, n_embd=32, block_size=64):
        super().__init__()
        self.rope = rope
        self.model_args = {
            "n_layer": n_layer,
            "n_head": n_head,
            "n_embd": n_embd,
            "block_size": block_size,
            "bias": bias,
            "vocab_size": vocab_size,
            "dropout": 0.0,
        }

        def norm():
            return nn.RMSNorm(n_embd, 1e-6) if rope else _LayerNorm(n_embd, bias)

        def block():
            attention = {
                "c_attn": nn.Linear(n_embd, 3 * n_embd, bias),
                "c_proj": nn.Linear(n_embd, n_embd, bias),
            }
            mlp = {"c_fc": nn.Linear(n_embd, 4 * n_embd, bias), "c_proj": nn.Linear(4 * n_embd, n_embd, bias)}
            return nn.ModuleDict(
                {"ln_1": norm(), "attn": nn.ModuleDict(attention), "ln_2": norm(), "mlp": nn.ModuleDict(mlp)}
            )

        blocks = nn.ModuleList(block() for _ in range(n_layer))
        self.transformer = nn.ModuleDict(
            {"wte": nn.Embedding(vocab_size, n_embd), "h": blocks, "ln_f": norm()}
        )
        if not rope:
            self.transformer["wpe"] = nn.Embedding(block_size, n_embd)
            nn.init.normal_(self.transformer.wpe.weight, std=0.1)
        self.lm_head = nn.Linear(n_embd, vocab_size, bias=False)
        self.transformer.wte.weight = self.lm_head.weight

    def forward(self, tokens):
        """Map tokens [texts, positions] to logits [texts, positions, vocabulary]."""
        x = self.transformer.wte(tokens)
        if not self.rope:
            x = x + self.transformer.wpe(torch.arange(tokens.shape[1]))
        for block in self.transformer.h:
            projected = block.attn.c_attn(block.ln_1(x)).unflatten(2, (3, self.model_args["n_head"], -1))
            query, key, value = projected.permute(2, 0, 3, 1, 4)  # each [texts, heads, positions, head size]
            if self.rope:
                query = _rotate(query, self.rope)
                key = _rotate(key, self.rope)
            attended = F.scaled_dot_product_attention(query, key, value, is_causal=True)
            x = x + block.attn.c_proj(attended.transpose(1, 2).flatten(2))
            x = x + block.mlp.c_proj(F.gelu(block.mlp.c_fc(block.ln_2(x))))
        return self.lm_head(self.transformer.ln_f(x))


def untrained_nanogpt(characters, **options):
    """Return a network in which every weight matters, since not even its norms are left at 1."""
    torch.manual_seed(0)
    network = NanoGPT(**{"vocab_size": len(characters)} | options).requires_grad_(False)
    for weight in network.parameters():
        weight += 0.2 * torch.randn_like(weight)
    return network


def save_nanogpt(folder, network, characters, **changes):
    """Write ckpt.pt and meta.pkl as nanoGPT does, and return the checkpoint's path."""
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = {
        "model": network.state_dict(),
        "model_args": network.model_args,
        "iter_num": 1,
        "best_val_loss": torch.tensor(1.0),
        "config": {"dataset": "chess", "learning_rate": 3e-4, "compile": True},
    }
    torch.save(checkpoint | changes, folder / "ckpt.pt")
    save_meta(folder / "meta.pkl", characters)
    return folder / "ckpt.pt"


def save_meta(path, characters):
    meta = {
        "vocab_size": len(characters),
        "itos": dict(enumerate(characters)),
        "stoi": {character: token for token, character in enumerate(characters)},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(meta))


def train(parameters, logits_of, tokens, starts, length, steps, batch=16):
    """Train on windows of `tokens` that begin at some of `starts`, and return the optimizer."""
    generator = random.Random(0)
    tokens = torch.tensor(tokens)
    starts = [start for start in starts if start + length < len(tokens)]
    optimizer = torch.optim.AdamW(parameters, 0.01, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        windows = torch.stack(
            [tokens[start : start + length + 1] for start in generator.sample(starts, batch)]
        )
        optimizer.zero_grad()
        F.cross_entropy(logits_of(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten()).backward()
        optimizer.step()
        schedule.step()
    return optimizer


@dataclass
class Oracle:
    """Samples and scores a model's moves in the plainest way, and judges them with python-chess."""

    logits_of: Callable  # It maps tokens [texts, positions] to logits [texts, positions, vocabulary].
    words: list[str]  # Each token's text, with any space that it stands for.
    prompt_of: Callable  # It maps a game in UCI to tokens.
    longest_prompt: int
    is_san: bool = False
    by_square: bool = False  # Whether a move is a token for each square, and perhaps one for a promotion.

    @torch.no_grad()
    def attempts(self, moves, count, temperature):
        """Return the texts of some attempts at the move after `moves`."""
        prompt = self.prompt_of(moves)[-self.longest_prompt :]
        replies = [() for _ in range(count)]
        for _ in range(16):
            unfinished = sorted({reply for reply in replies if self._answer_in(reply) is None})
            if not unfinished:
                break
            logits = self.logits_of(torch.tensor([[*prompt, *reply] for reply in unfinished]))[:, -1]
            rows = [row for row, reply in enumerate(replies) if reply in unfinished]
            logits = logits[[unfinished.index(replies[row]) for row in rows]]  # [rows, vocabulary]
            if temperature:
                tokens = torch.multinomial((logits / temperature).softmax(-1), 1)[:, 0]
            else:
                tokens = logits.argmax(-1)
            for row, token in zip(rows, tokens.tolist(), strict=True):
                replies[row] += (token,)
        return [self._answer_in(reply) or "" for reply in replies]

    @torch.no_grad()
    def probability(self, moves, move):
        """Return the probability that the model writes a UCI move after `moves`, and then ends it."""
        move_words = self._words_of(moves, move)
        if not set(move_words) <= set(self.words):
            return 0
        prompt = self.prompt_of(moves)[-self.longest_prompt :]
        move_tokens = [self.words.index(word) for word in move_words]
        logits = self.logits_of(torch.tensor([prompt + move_tokens]))[0, len(prompt) - 1 :]
        probabilities = logits.softmax(-1)  # [move's tokens + 1, vocabulary]
        endings = [token for token, word in enumerate(self.words) if word[0] in " \n;+#"]
        of_move = probabilities[range(len(move_tokens)), move_tokens].prod()
        return float(of_move * probabilities[-1, endings].sum())

    def legal_move(self, board, text):
        """Return an attempt in UCI if it is legal, or else None."""
        try:
            move = board.parse_san(text) if self.is_san else board.parse_uci(text)
        except ValueError:
            return None
        return move.uci() if move else None

    def _words_of(self, moves, move):
        if self.is_san:
            space = " " if len(moves) % 2 else ""
            return list(space + in_san([*moves, move])[-1].rstrip("+#"))
        if self.by_square:
            return [f" {move[:2]}", f" {move[2:4]}", *move[4:]]
        has_token_for_space = " " in self.words
        return list(move) if has_token_for_space else [f" {move}"]

    def _answer_in(self, reply):
        """Return the first word of a reply once it has ended. It is empty if the game ends first."""
        text = "".join(self.words[token] for token in reply)
        if self.by_square:
            text = re.sub(r"^( \w\d) (?=\w\d)", r"\1", text)
        match = re.match(r" *+(?:\d+\.)?+([^ \n;]*)[ \n;]", text)
        return match[1] if match else None


def first_attempts(folder):
    """Return the moves before each turn of an examined model, and the row of that turn's first attempt."""
    games = pd.read_parquet(folder / "games.parquet").set_index("game")
    attempts = pd.read_parquet(folder / "attempts.parquet").groupby(["game", "ply"]).head(1)
    return [(list(games.moves[row.game][: row.ply]), row) for row in attempts.itertuples()]


def assert_same_legal_rate(gate, folder, oracle, attempts_per_turn=10):
    """Check a gate's legal rate against the oracle's own attempts in the same positions."""
    torch.manual_seed(0)
    rates = []
    for moves, first in first_attempts(folder):
        board = board_after(moves)
        if oracle.legal_move(board, first.written or ""):
            assert first.legal
        attempts = oracle.attempts(moves, attempts_per_turn, temperature=0.9)
        rates.append(sum(oracle.legal_move(board, text) is not None for text in attempts) / len(attempts))
    expected = sum(rates) / len(rates)
    variance = sum(rate * (1 - rate) for rate in rates) * (1 + 1 / attempts_per_turn)
    error = math.sqrt(variance) / len(rates)
    measured = gate["legal_move_rate"]
    print(f"{len(rates)} turns: Daydream {measured['rate']:.1%}, oracle {expected:.1%} ± {error:.1%}")
    assert measured["moves"] == len(rates)
    assert expected > 4 * error, "The model is too weak for its rate to be told from none."
    assert measured["rate"] == pytest.approx(expected, abs=3 * error)
