"""A checkpoint and its meta.pkl are found and read, neither runs code, and a bad one gives a clear error."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from daydream import DaydreamError
from daydream.model.outside.huggingface.loading import load_local_model
from daydream.model.outside.nanogpt.files import checkpoint_files, default_notation, is_checkpoint
from daydream.settings import OutsideSettings

from support.small_models import (
    CHESS_GPT_CHARACTERS,
    REFERENCE_CHARACTERS,
    save_meta,
    save_nanogpt,
    untrained_nanogpt,
)

NETWORK = untrained_nanogpt(REFERENCE_CHARACTERS, rope="halves")


class CreatesFile:
    """Unpickling this object in the usual way creates an empty file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def checkpoint(tmp_path):
    return save_nanogpt(tmp_path / "out", NETWORK, REFERENCE_CHARACTERS)


def load(path, **settings):
    return load_local_model(OutsideSettings(model=f"nanogpt:{path}", **settings))


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_meta_that_would_run_code_is_refused(checkpoint, tmp_path, protocol):
    marker = tmp_path / "ran"
    meta = checkpoint.with_name("meta.pkl")
    content = pickle.loads(meta.read_bytes()) | {"extra": CreatesFile(marker)}
    meta.write_bytes(pickle.dumps(content, protocol))
    with pytest.raises(DaydreamError, match=r"meta\.pkl is refused: it names .* could run code"):
        load(checkpoint)
    with pytest.raises(DaydreamError, match="could run code"):
        default_notation(str(checkpoint), None)
    assert not marker.exists()
    pickle.loads(meta.read_bytes())
    assert marker.exists()


@pytest.mark.parametrize("is_zip", [True, False], ids=["zip", "older format"])
def test_a_checkpoint_that_would_run_code_is_refused(checkpoint, tmp_path, monkeypatch, is_zip):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    marker = tmp_path / "ran"
    content = torch.load(checkpoint, weights_only=True) | {"extra": CreatesFile(marker)}
    torch.save(content, checkpoint, _use_new_zipfile_serialization=is_zip)
    with pytest.raises(DaydreamError, match=r"ckpt\.pt is refused: it names .* could run code"):
        load(checkpoint)
    checkpoint.with_name("meta.pkl").unlink()  # The search for it now has to read the checkpoint.
    with pytest.raises(DaydreamError, match="could run code"):
        checkpoint_files(str(checkpoint), None)
    assert not marker.exists()
    torch.load(checkpoint, weights_only=False)
    assert marker.exists()


def test_a_checkpoint_is_known_by_its_name_or_its_folder(checkpoint, tmp_path):
    assert is_checkpoint(checkpoint)
    assert is_checkpoint(checkpoint.parent)
    assert not is_checkpoint(checkpoint.with_name("meta.pkl"))
    assert not is_checkpoint(checkpoint.with_name("absent.pt"))
    assert not is_checkpoint(tmp_path)


def test_meta_is_the_named_one_or_else_the_one_beside_or_else_the_datasets(checkpoint, tmp_path):
    named = tmp_path / "elsewhere" / "meta.pkl"
    beside = checkpoint.with_name("meta.pkl")
    in_data = tmp_path / "data" / "chess" / "meta.pkl"
    save_meta(named, REFERENCE_CHARACTERS)
    save_meta(in_data, REFERENCE_CHARACTERS)
    assert checkpoint_files(str(checkpoint), str(named)) == [checkpoint, named]
    assert checkpoint_files(str(checkpoint), str(named.parent)) == [checkpoint, named]
    assert checkpoint_files(str(checkpoint.parent), None) == [checkpoint, beside]
    beside.unlink()
    assert checkpoint_files(str(checkpoint), None) == [checkpoint, in_data]
    in_data.unlink()
    with pytest.raises(DaydreamError, match=r"none beside it, or as data/chess/meta\.pkl .* --meta"):
        load(checkpoint)
    assert load(checkpoint, meta=str(named)).tokenizer.vocab_size == len(REFERENCE_CHARACTERS)


def test_a_checkpoint_cannot_point_outside_data_for_its_meta(tmp_path):
    save_meta(tmp_path / "elsewhere" / "meta.pkl", REFERENCE_CHARACTERS)
    (tmp_path / "data").mkdir()
    for dataset in ("../elsewhere", str(tmp_path / "elsewhere")):
        checkpoint = save_nanogpt(
            tmp_path / "out", NETWORK, REFERENCE_CHARACTERS, config={"dataset": dataset}
        )
        checkpoint.with_name("meta.pkl").unlink()
        with pytest.raises(DaydreamError, match=r"there is none beside it\. "):
            checkpoint_files(str(checkpoint), None)


def test_a_wrong_path_is_named(checkpoint, tmp_path):
    with pytest.raises(DaydreamError, match="absent is no file or folder"):
        load(tmp_path / "absent")
    with pytest.raises(DaydreamError, match=r"has no ckpt\.pt"):
        load(tmp_path)
    with pytest.raises(DaydreamError, match=r"absent\.pkl is no file"):
        load(checkpoint, meta="absent.pkl")


@pytest.mark.parametrize(
    ("characters", "notation"),
    [
        (CHESS_GPT_CHARACTERS, "pgn-compact"),
        (REFERENCE_CHARACTERS, "uci"),
        ("\n 0123456789abcdefghijklnqr", "uci"),
        (CHESS_GPT_CHARACTERS.replace(";", "\n"), "pgn"),
        ("\n #+-12345678=BKNOQRabcdefghx", "san"),
    ],
)
def test_the_vocabulary_gives_the_notation(checkpoint, characters, notation):
    save_meta(checkpoint.with_name("meta.pkl"), characters)
    assert default_notation(str(checkpoint), None) == notation


def test_finding_the_files_and_the_notation_needs_no_torch(checkpoint):
    script = (
        "import sys; from daydream.model.outside.nanogpt.files import default_notation;"
        f"print(default_notation({str(checkpoint)!r}, None), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["uci", "False"]


def test_the_identity_changes_with_either_file_and_not_with_the_path(checkpoint, tmp_path):
    identity = load(checkpoint).identity
    moved = checkpoint.parent.rename(tmp_path / "moved")
    assert load(moved).identity == identity
    save_meta(moved / "meta.pkl", REFERENCE_CHARACTERS[::-1])
    assert load(moved).identity != identity
    save_nanogpt(moved, untrained_nanogpt(REFERENCE_CHARACTERS), REFERENCE_CHARACTERS)
    assert load(moved).identity != identity


@pytest.mark.parametrize("name", ["ckpt.pt", "meta.pkl"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "it is damaged"),
        (lambda content: content[: len(content) // 2], "it is damaged"),
        (lambda content: b"<html>Not found</html>", "it is damaged"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "git lfs pull"),
    ],
    ids=["empty", "cut short", "a web page", "an LFS pointer"],
)
def test_a_damaged_file_is_named(checkpoint, name, damage, message):
    file = checkpoint.with_name(name)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(DaydreamError, match=f"{name} .*{message}"):
        load(checkpoint)


@pytest.mark.parametrize(
    ("content", "missing"),
    [(NETWORK.state_dict(), "model"), ([1, 2], "model"), ({"model": NETWORK.state_dict()}, "model_args")],
)
def test_another_kind_of_torch_file_is_named(checkpoint, content, missing):
    torch.save(content, checkpoint)
    with pytest.raises(DaydreamError, match=f'not a nanoGPT checkpoint: it has no "{missing}"'):
        load(checkpoint)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (["a", "b"], 'it has no "stoi"'),
        ({"stoi": {" ": 0, "a": 2}}, "from 0 to 1"),
        ({"stoi": {" ": 0, "a": "1"}}, "from 0 to 1"),
        ({"stoi": {" ": 0, "e2e4": 1}}, "not single characters"),
        ({"stoi": {" ": 0, "a": 1}, "itos": {0: "a", 1: " "}}, "not the reverse"),
        ({"stoi": {"a": 0}}, "no space"),
    ],
)
def test_another_kind_of_meta_is_named(checkpoint, content, message):
    checkpoint.with_name("meta.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(DaydreamError, match=f"{message}.* Give --meta"):
        load(checkpoint)


def test_a_checkpoint_cannot_chat(checkpoint):
    with pytest.raises(DaydreamError, match="Leave out chat"):
        load(checkpoint, chat=True)
