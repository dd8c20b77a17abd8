"""Loads a Hugging Face model or a nanoGPT checkpoint, and finds out what the backend needs to know of it."""

import inspect
from pathlib import Path
from typing import Any, NamedTuple

import torch

from daydream.model.devices import choose_device
from daydream.model.hub import HUB_CONFIG_FILES, commit_of_cached_file, is_local
from daydream.model.outside.nanogpt.loading import load_nanogpt
from daydream.results.provenance import content_hash
from daydream.settings import OutsideSettings
from daydream.util.errors import DaydreamError, import_optional

# Architectures differ in what their config calls the context length.
_CONTEXT_LENGTH_NAMES = ("max_position_embeddings", "max_seq_len", "seq_length", "context_length")


class LocalModel(NamedTuple):
    """A model that runs in this process, as `transformers` objects."""

    name: str  # As the user gave it, with its prefix: "hf:distilbert/distilgpt2".
    model: Any
    tokenizer: Any
    identity: str  # A hash of the model's files, or its commit on the hub.


def load_local_model(settings: OutsideSettings) -> LocalModel:
    """Load the model that the settings name. Raise DaydreamError if it cannot be used."""
    assert settings.model
    source, _, name = settings.model.partition(":")
    if source == "nanogpt":
        if settings.chat:
            raise DaydreamError(f"{settings.model} reads only games, and cannot chat. Leave out chat.")
        device = choose_device(settings.device, "outside.device")
        model, tokenizer, identity = load_nanogpt(name, settings.meta, settings.notation)
        return LocalModel(settings.model, model.to(device), tokenizer, identity)
    model, tokenizer = _load_hf_model(name, settings)
    return LocalModel(settings.model, model, tokenizer, _hf_identity(name))


def find_context_length(model: Any) -> int | None:
    """Return the most tokens that a model can read, or None if its config gives no limit."""
    config = model.config.get_text_config()
    for name in _CONTEXT_LENGTH_NAMES:
        if length := getattr(config, name, None):
            return length
    return None


def has_plain_kv_cache(model: Any) -> bool:
    """Return whether a model's whole state is keys and values, in a cache that can be passed back to it.

    No public attribute says so. The model is therefore run on two tokens, and its output is inspected.
    """
    cache_type = import_optional("transformers", "hf").DynamicCache
    tokens = torch.zeros(1, 2, dtype=torch.long, device=model.device)  # [batch, positions]
    cache = model(input_ids=tokens, use_cache=True).get("cache")
    if type(cache) is not cache_type or not cache.layers:
        return False
    for layer in cache.layers:
        # A recurrent or hybrid layer keeps a state that cannot be cut back to a prefix of the text.
        if getattr(layer, "keys", None) is None or hasattr(layer, "conv_states"):
            return False
    # A model that brings its own code may take its cache under another name.
    return "cache" in inspect.signature(model.forward).parameters


def _load_hf_model(name: str, settings: OutsideSettings) -> tuple[Any, Any]:
    """Load a model by its name on the hub or its folder. Raise DaydreamError if it cannot be used."""
    transformers = import_optional("transformers", "hf")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = choose_device(settings.device, "outside.device")
    path = Path(name).expanduser() if is_local(name) else name

    dtype = torch.float32 if device.type == "cpu" else "auto"  # A CPU may only emulate half precision.
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            str(path), dtype=dtype, trust_remote_code=settings.trust_remote_code
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            str(path), trust_remote_code=settings.trust_remote_code
        )
    except Exception as error:  # The hub, the config and the weights each raise their own kinds of error.
        raise _loading_error(name, error) from None

    if model.config.is_encoder_decoder:
        raise DaydreamError(
            f"hf:{name} is no plain decoder. Wrap it in a Python object, and give python:MODULE:OBJECT."
        )
    if settings.chat and not tokenizer.chat_template:
        raise DaydreamError(
            f"hf:{name} has no chat template. Leave out chat, so that it goes on with the game's text."
        )
    return model.to(device).eval(), tokenizer


def _hf_identity(name: str) -> str:
    """Return the hash of a folder's files, or the commit of a model that has been loaded from the hub."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return content_hash(folder)
    hub = import_optional("huggingface_hub", "hf")
    for file_name in HUB_CONFIG_FILES:
        cached_path = hub.try_to_load_from_cache(name, file_name)
        if isinstance(cached_path, str):
            return commit_of_cached_file(cached_path)
    raise DaydreamError(f"The revision of hf:{name} cannot be told. Save it in a folder, and give that.")


def _loading_error(name: str, error: Exception) -> DaydreamError:
    if "trust_remote_code" in str(error):
        return DaydreamError(
            f"hf:{name} runs code of its own. If you trust its authors, "
            "give --trust-remote-code, or set the tier's outside.trust_remote_code."
        )
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return DaydreamError(
        f"hf:{name} could not be loaded: {first_line}. "
        "Give a causal language model's name on the hub, or its folder."
    )
