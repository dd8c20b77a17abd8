"""Measures how fast a GPT trains on all cores, beside `transformers` with the same weights and batch.

Both clip the gradient and use fused AdamW. The games are of one length, so that neither side pads.
"""

from types import SimpleNamespace

import numpy as np
import torch

from benchmarks._shared import (
    CONFIG,
    Measurement,
    copy_to_transformers,
    per_second,
    random_games,
    untrained_dreamer,
)
from daydream.training.objectives.gpt import next_token_loss
from daydream.training.trainer import Trainer
from daydream.util.machine import usable_cpus

PLIES = 32


def _compare(name: str) -> Measurement:
    dreamer = untrained_dreamer(name)
    peer = copy_to_transformers(dreamer).train()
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

        def our_step() -> int:
            next(steps)
            return settings.batch

        ours = per_second(our_step, 5)

    torch.set_num_threads(usable_cpus())
    optimizer = torch.optim.AdamW(peer.parameters(), settings.learning_rate, fused=True)
    tokens = torch.from_numpy(dreamer.tokenizer.from_plies(moves.reshape(-1, 3))).view(len(games), -1)

    def their_step() -> int:
        optimizer.zero_grad()
        peer(tokens, labels=tokens, use_cache=False).loss.backward()
        torch.nn.utils.clip_grad_norm_(peer.parameters(), 1.0, foreach=True)
        optimizer.step()
        return tokens.numel()

    return Measurement(f"Training, `{name}`", "tokens/s", ours, per_second(their_step, 5), "`transformers`")


def run() -> list[Measurement]:
    return [_compare(name) for name in ("micro-gpt", "regular-gpt", "grand-gpt")]
