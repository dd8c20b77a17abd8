"""Finds and reads a nanoGPT checkpoint and its meta.pkl. Both are pickles, and neither may run code.

The Snakefile imports this module, so torch is imported only when a checkpoint is read.
"""

import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from daydream.settings.outside import Notation
from daydream.util.errors import DaydreamError, os_errors_explained

CHECKPOINT_FILE = "ckpt.pt"
META_FILE = "meta.pkl"

_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt")
# nanoGPT's data/ is looked for in the checkpoint's folder and above it, in this many folders in all.
_SEARCHED_FOLDERS = 4
_GIT_LFS_POINTER = b"version https://git-lfs"
# `torch.load` names a function or class that it refuses in these words.
_REFUSED_GLOBAL = re.compile(r"GLOBAL ([\w.]+)")


class Checkpoint(NamedTuple):
    """The parts of a checkpoint that Daydream uses. The optimizer's state is not among them."""

    path: Path
    weights: dict[Any, Any]  # `network.py` checks the contents of this and of `model_args`.
    model_args: dict[Any, Any]
    dataset: str | None  # The name of the folder under nanoGPT's data/ that the model trained on.


def is_checkpoint(path: Path) -> bool:
    """Tell by its name whether a path is a checkpoint, or a folder with ckpt.pt. No file is opened."""
    path = path.expanduser()
    if path.is_dir():
        return (path / CHECKPOINT_FILE).is_file()
    return path.is_file() and path.suffix in _CHECKPOINT_SUFFIXES


def checkpoint_files(path: str, meta: str | None) -> list[Path]:
    """Return the checkpoint and the meta.pkl of "nanogpt:PATH". `meta` is the user's choice of the second."""
    checkpoint = _find_checkpoint(path)
    return [checkpoint, _find_meta(checkpoint, meta)]


def default_notation(path: str, meta: str | None) -> Notation:
    """Return the notation that a checkpoint's vocabulary suggests."""
    _, meta_path = checkpoint_files(path, meta)
    characters = read_vocabulary(meta_path)
    if "." in characters:  # Only a move number has one.
        return "pgn-compact" if ";" in characters else "pgn"
    return "san" if "N" in characters and "x" in characters else "uci"


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint that holds nothing but tensors and plain data. Raise DaydreamError for any other."""
    import torch

    _refuse_placeholder(path)
    try:
        # Torch warns of some foreign files before it refuses them, and the error below says enough.
        with warnings.catch_warnings(action="ignore"):
            # With mmap, the optimizer's state is never read. Torch's older format does not allow that.
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:  # A damaged pickle can raise nearly any kind of error.
        raise _unreadable_checkpoint_error(path, error) from None

    for key in ("model", "model_args"):
        if not isinstance(content, dict) or not isinstance(content.get(key), dict):
            raise DaydreamError(
                f'{path} is not a nanoGPT checkpoint: it has no "{key}". Give the {CHECKPOINT_FILE} that '
                'nanoGPT\'s train.py writes, which is a dict with "model" and "model_args".'
            )
    config = content.get("config")
    dataset = config.get("dataset") if isinstance(config, dict) else None
    return Checkpoint(
        path, content["model"], content["model_args"], dataset if type(dataset) is str else None
    )


def read_vocabulary(path: Path) -> list[str]:
    """Return the characters in a meta.pkl, in the order of their tokens."""
    meta = _read_plain_pickle(path)
    token_by_character = meta.get("stoi") if isinstance(meta, dict) else None
    if not isinstance(token_by_character, dict) or not token_by_character:
        raise _bad_vocabulary_error(path, 'it has no "stoi"')
    tokens = list(token_by_character.values())
    if any(type(token) is not int for token in tokens) or sorted(tokens) != list(range(len(tokens))):
        raise _bad_vocabulary_error(path, f'"stoi" does not number its entries from 0 to {len(tokens) - 1}')
    if any(not isinstance(entry, str) or len(entry) != 1 for entry in token_by_character):
        raise _bad_vocabulary_error(path, 'some entries of "stoi" are not single characters')

    characters = sorted(token_by_character, key=token_by_character.__getitem__)
    if meta.get("itos", characters) not in (characters, dict(enumerate(characters))):
        raise _bad_vocabulary_error(path, '"itos" is not the reverse of "stoi"')
    if " " not in characters:
        raise _bad_vocabulary_error(path, "it has no space to put between moves")
    return characters


class _PlainDataUnpickler(pickle.Unpickler):
    """An unpickler that resolves no function or class, so that a pickle has nothing that it could call."""

    def __init__(self, file: Any, path: Path) -> None:
        super().__init__(file)
        self._path = path

    def find_class(self, module: str, name: str) -> NoReturn:
        raise DaydreamError(
            f"{self._path} is refused: it names {module}.{name}, so reading it could run code. "
            f'Give a {META_FILE} that holds only plain dicts, "stoi" and "itos".'
        )


def _read_plain_pickle(path: Path) -> Any:
    _refuse_placeholder(path)
    with path.open("rb") as file:
        try:
            return _PlainDataUnpickler(file, path).load()
        except DaydreamError:
            raise
        except Exception:  # A damaged pickle can raise nearly any kind of error.
            raise _bad_vocabulary_error(path, "it is damaged, or it is no pickle") from None


def _find_checkpoint(path: str) -> Path:
    given = Path(path).expanduser()
    if given.is_file():
        return given
    if not given.is_dir():
        raise DaydreamError(f"nanogpt:{path} is no file or folder. Paths start from {Path.cwd()}.")
    if not (given / CHECKPOINT_FILE).is_file():
        raise DaydreamError(f"{given} has no {CHECKPOINT_FILE}. Give the checkpoint's own path.")
    return given / CHECKPOINT_FILE


def _find_meta(checkpoint: Path, meta: str | None) -> Path:
    """Return the meta.pkl that the user names, or the one beside the checkpoint, or the one under data/."""
    if meta is not None:
        given = Path(meta).expanduser()
        named = given / META_FILE if given.is_dir() else given
        if not named.is_file():
            raise DaydreamError(f"meta is {meta}, but {named} is no file. Paths start from {Path.cwd()}.")
        return named

    beside = checkpoint.with_name(META_FILE)
    if beside.is_file():
        return beside

    searched = "beside it"
    if dataset := read_checkpoint(checkpoint).dataset:
        in_data = Path("data", dataset, META_FILE)
        # The name comes from the file, which must not choose what is read outside data/.
        if not in_data.is_absolute() and ".." not in in_data.parts:
            for folder in checkpoint.absolute().parents[:_SEARCHED_FOLDERS]:
                if (folder / in_data).is_file():
                    return folder / in_data
            searched += f", or as {in_data} in the folders above it"
    raise DaydreamError(
        f"{checkpoint} needs the {META_FILE} that holds its vocabulary, and there is none {searched}. "
        "Give its path with --meta, or set the tier's outside.meta."
    )


def _refuse_placeholder(path: Path) -> None:
    """Refuse the small text file that a clone made without Git LFS has in place of a large one."""
    with os_errors_explained(), path.open("rb") as file:
        start = file.read(len(_GIT_LFS_POINTER))
    if start == _GIT_LFS_POINTER:
        raise DaydreamError(f"{path} is only a Git LFS pointer. Run `git lfs pull` to fetch the file itself.")


def _unreadable_checkpoint_error(path: Path, error: Exception) -> DaydreamError:
    # Torch's own message is not passed on, since it advises loading the file unsafely.
    if refused := _REFUSED_GLOBAL.search(str(error)):
        return DaydreamError(
            f"{path} is refused: it names {refused[1]}, so reading it could run code. Give a checkpoint "
            'that holds only tensors and plain data: {"model": model.state_dict(), "model_args": {...}}.'
        )
    return DaydreamError(
        f"{path} cannot be read: it is damaged, or torch.save did not write it in its default way. "
        f"Copy it again, or give the {CHECKPOINT_FILE} that nanoGPT's train.py writes."
    )


def _bad_vocabulary_error(path: Path, cause: str) -> DaydreamError:
    return DaydreamError(
        f"{path} is not a nanoGPT vocabulary of characters: {cause}. "
        f"Give --meta the {META_FILE} that prepare.py wrote for this model."
    )
