"""Tokens trained on a second, on all cores: our trainer, and `transformers` with the same weights and batch.

Both clip the gradient and use fused AdamW. The games are of one length, so that neither side pads.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from benchmarks._shared import CONFIG, fresh_dreamer, in_transformers, per_second, random_games, row
from daydream.training.objectives.gpt import next_token_loss
from daydream.training.trainer import Trainer
from daydream.util.machine import usable_cpus

PLIES = 32


def _compare(name: str) -> dict[str, Any]:
    dreamer = fresh_dreamer(name)
    peer = in_transformers(dreamer).train()
    settings = CONFIG.tier(name).training.model_copy(update={"optimizer": "adamw", "learning_rate": 1e-3})
    games = random_games(dreamer.rules, settings.batch // (2 * PLIES), PLIES)
    moves = np.stack([dreamer.tokenizer.plies.encode(game) for game in games])  # [games, plies, 3]

    objective = SimpleNamespace(
        batch=lambda size, random: random.permutation(moves)[: size // (2 * PLIES)],
        loss_terms=lambda batch, _: {
            "next_token": next_token_loss(dreamer.network, batch.reshape(-1, 3), np.full(len(batch), PLIES))
        },
        close=lambda: None,
    )
    with Trainer(dreamer.network, objective, settings, usable_cpus()) as trainer:
        steps = trainer.steps(0)
        ours = per_second(lambda: next(steps) and settings.batch, 5)

    torch.set_num_threads(usable_cpus())
    optimizer = torch.optim.AdamW(peer.parameters(), settings.learning_rate, fused=True)
    tokens = torch.from_numpy(dreamer.tokenizer.from_plies(moves.reshape(-1, 3))).view(len(games), -1)

    def step() -> int:
        optimizer.zero_grad()
        peer(tokens, labels=tokens, use_cache=False).loss.backward()
        torch.nn.utils.clip_grad_norm_(peer.parameters(), 1.0, foreach=True)
        optimizer.step()
        return tokens.numel()

    return row(f"Training, `{name}`", "tokens/s", ours, per_second(step, 5), "`transformers`", 1)


def run() -> list[dict[str, Any]]:
    return [_compare(name) for name in ("micro-gpt", "regular-gpt", "grand-gpt")]
