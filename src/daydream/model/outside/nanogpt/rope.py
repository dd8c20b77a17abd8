"""Works out which features a checkpoint's RoPE turns together.

There are two conventions, and their weights have the same names and shapes. One pairs feature i of a head's
first half with feature i of its second half, as `transformers` does. The other pairs neighbours. Under the
wrong one a model loses track of where it is in a move, and so puts letters, digits and spaces out of order.
"""

import logging
import random
import re
from typing import Any

import torch
from torch import Tensor

log = logging.getLogger(__name__)

_TEST_TEXTS = 16
_MAX_TEST_MOVES = 24  # in each text
_CHARACTERS_PER_MOVE = 5
# The two pairings serve an untrained model about equally badly, so the rarer one must win by this factor.
_CLEAR_WIN = 1.5


@torch.no_grad()
def match_rope_pairing(model: Any, characters: list[str]) -> None:
    """Reorder a model's queries and keys in place, if it was clearly trained to pair neighbouring features.

    A model without RoPE is left alone, and so is one whose vocabulary is not that of UCI moves.
    """
    is_uci = re.fullmatch(r"[a-z0-9\s;]+", "".join(characters)) and set("abc123") <= set(characters)
    has_rope = getattr(model.config, "rope_parameters", None)
    if not has_rope or not is_uci or model.config.max_position_embeddings < _CHARACTERS_PER_MOVE:
        return
    features = torch.arange(model.config.head_dim)
    neighbours_to_halves = torch.cat([features[0::2], features[1::2]])

    loss_with_halves = _spelling_loss(model, characters)
    _reorder_head_features(model, neighbours_to_halves)
    loss_with_neighbours = _spelling_loss(model, characters)
    if loss_with_neighbours * _CLEAR_WIN < loss_with_halves:
        log.info("This model spells moves better if RoPE pairs neighbouring features, so it is run that way.")
    else:
        _reorder_head_features(model, neighbours_to_halves.argsort())


def _reorder_head_features(model: Any, order: Tensor) -> None:
    """Put the features of every head's queries and keys in a new order. `order` is [head size]."""
    for layer in model.model.layers:
        for parameter in (*layer.self_attn.q_proj.parameters(), *layer.self_attn.k_proj.parameters()):
            by_head = parameter.unflatten(0, (-1, len(order)))  # [heads, head size, …]
            parameter.copy_(by_head[:, order].flatten(0, 1))


def _spelling_loss(model: Any, characters: list[str]) -> float:
    """Return the model's loss at telling whether a letter, a digit or a space comes next in random moves.

    The moves need not be legal, so this takes no rules. Their squares are on every board.
    """
    generator = random.Random(0)
    moves = min(_MAX_TEST_MOVES, model.config.max_position_embeddings // _CHARACTERS_PER_MOVE)
    choices_in_move = ["abc", "123", "abc", "123", " "]
    texts = []
    for _ in range(_TEST_TEXTS):
        texts.append([characters.index(generator.choice(choices)) for choices in choices_in_move * moves])
    tokens = torch.tensor(texts)  # [texts, positions]

    kinds = torch.tensor([_kind_of(character) for character in characters])  # [vocabulary]
    is_right_kind = kinds[tokens[:, 1:], None] == kinds  # [texts, positions - 1, vocabulary]
    log_probs = model(input_ids=tokens, use_cache=False).logits[:, :-1].log_softmax(-1)
    return -float(log_probs.masked_fill(~is_right_kind, -torch.inf).logsumexp(-1).mean())


def _kind_of(character: str) -> int:
    """Return 0 for a letter, 1 for a digit, and 2 for a character that ends a move."""
    if character.isalpha():
        return 0
    return 1 if character.isdigit() else 2
