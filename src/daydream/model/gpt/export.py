"""A GPT in the terms of Hugging Face's `MistralForCausalLM`."""

from typing import Any

from torch import Tensor

from daydream.model.gpt.network import GPT
from daydream.model.layers import Norm, Rotary


def mistral_config(network: GPT) -> dict[str, Any]:
    settings = network.settings
    return {
        "vocab_size": len(network.tokenizer.vocabulary),
        "hidden_size": settings.width,
        "intermediate_size": settings.mlp_ratio * settings.width,
        "num_hidden_layers": len(settings.layers),
        "num_attention_heads": settings.heads,
        "num_key_value_heads": settings.heads,
        "sliding_window": settings.context,
        "rms_norm_eps": Norm.EPSILON,
        "rope_theta": float(Rotary.BASE),
        "bos_token_id": network.tokenizer.START,
        "eos_token_id": None,
    }


def mistral_weights(network: GPT) -> dict[str, Tensor]:
    ours = network.state_dict()
    weights = {
        "model.embed_tokens.weight": ours["embedding.rows"],
        "model.norm.weight": ours["norm.gain"],
        "lm_head.weight": ours["unembedding"],
    }
    for index, block in enumerate(network.blocks):
        own = block.state_dict()
        query, key = own["query_key.weight"].chunk(2)
        layer = {
            "input_layernorm": own["attention_norm.gain"],
            "self_attn.q_proj": query,
            "self_attn.k_proj": key,
            "self_attn.v_proj": own["value.weight"],
            "self_attn.o_proj": own["attention_out.weight"],
            "post_attention_layernorm": own["mlp_norm.gain"],
            "mlp.gate_proj": own["gate.weight"],
            "mlp.up_proj": own["up.weight"],
            "mlp.down_proj": own["mlp_out.weight"],
        }
        weights |= {f"model.layers.{index}.{name}.weight": weight for name, weight in layer.items()}
    return weights
