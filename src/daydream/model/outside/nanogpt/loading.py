"""Loads a nanoGPT checkpoint and its meta.pkl as a `transformers` model and tokenizer."""

from typing import Any

from daydream.model.outside.huggingface.tokenizing import SPACE_ENDS_PROMPT
from daydream.model.outside.nanogpt.files import checkpoint_files, read_checkpoint, read_vocabulary
from daydream.model.outside.nanogpt.network import build_model
from daydream.model.outside.nanogpt.rope import match_rope_pairing
from daydream.results.provenance import content_hash
from daydream.settings.outside import Notation
from daydream.util.errors import import_optional
from daydream.util.files import fingerprint

# The characters that may stand between two games: Chess-GPT's, and the reference's.
_GAME_SEPARATORS = (";", "\n")


def load_nanogpt(path: str, meta: str | None, notation: Notation) -> tuple[Any, Any, str]:
    """Return the model of "nanogpt:PATH", its tokenizer, and a hash of the two files."""
    checkpoint_path, meta_path = checkpoint_files(path, meta)
    characters = read_vocabulary(meta_path)
    model = build_model(read_checkpoint(checkpoint_path), len(characters))
    match_rope_pairing(model, characters)
    identity = fingerprint([content_hash(checkpoint_path), content_hash(meta_path)])
    return model, _build_tokenizer(characters, notation), identity


def _build_tokenizer(characters: list[str], notation: Notation) -> Any:
    """Return a tokenizer with a token for each character, which starts a text as training started a game."""
    tokenizers = import_optional("tokenizers", "hf")
    token_by_character = {character: token for token, character in enumerate(characters)}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(token_by_character))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(r"[\s\S]"), "isolated")
    core.decoder = tokenizers.decoders.Fuse()

    separator = next((each for each in _GAME_SEPARATORS if each in token_by_character), None)
    if separator and notation != "pgn-compact":  # That notation writes its own ";".
        core.post_processor = tokenizers.processors.TemplateProcessing(
            "START $A", special_tokens=[("START", token_by_character[separator])]
        )
    # The reference's harness writes the space after the last move. Chess-GPT's leaves it to the model.
    options = {SPACE_ENDS_PROMPT: notation in ("uci", "san")}
    # As the end-of-text token, the separator ends an answer, so the next game's first move is never one.
    return import_optional("transformers", "hf").PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token=separator, **options
    )
