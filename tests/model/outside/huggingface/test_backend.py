"""The Hugging Face backend, on a real model and on an export of one of our GPTs.

The oracle is plain transformers, with no cache and no batch, or else the GPT that was exported.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

import daydream
from daydream import DaydreamError
from daydream.evaluation.gate import write_gate
from daydream.evaluation.harness_files import record_games
from daydream.model.outside.backend import Answer, Question
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.huggingface import kv_cache
from daydream.model.protocol import greedy_attempts
from daydream.model.sampling import PLAIN
from daydream.publishing.export import export
from daydream.settings import EngineSettings, GateSettings, HarnessSettings, OutsideSettings
from daydream.util.files import read_json

from support.outside_models import prompt_of

pytestmark = pytest.mark.slow

GAMES = [["e2e4", "e7e5", "g1f3", "b8c6"], ["d2d4", "g8f6", "c1h6", "g7h6"], ["g1f3", "d7d5", "f3e5", "c8h3"]]
LONG_GAME = ["b1a3", "b5c3", "a3b1", "c3b5"] * 6  # This is longer than the tiny GPT's window.


def connect(name, rules, **settings):
    return OutsideDreamer.connect(OutsideSettings(model=f"hf:{name}", **settings), rules, None)


@pytest.fixture(scope="module")
def oracle(small_model):
    model = AutoModelForCausalLM.from_pretrained(small_model).requires_grad_(False)
    return model, AutoTokenizer.from_pretrained(small_model)


def test_a_real_model_in_a_cached_batch_answers_as_it_does_alone(small_model, oracle, rules_of):
    model, tokenizer = oracle
    dreamer = connect(small_model, rules_of("chess"), notation="pgn")
    input_shapes = []
    dreamer.backend.model.register_forward_pre_hook(
        lambda module, args, kwargs: input_shapes.append(kwargs["input_ids"].shape), with_kwargs=True
    )
    state = dreamer.decode_state(games=3)
    for ply in range(4):
        state.advance(range(3), [game[ply] for game in GAMES])
        input_shapes.clear()
        samples = greedy_attempts(state, range(3))
    prompts = ["1. e4 e5 2. Nf3 Nc6 3.", "1. d4 Nf6 2. Bh6 gxh6 3.", "1. Nf3 d5 2. Ne5 Bh3 3."]
    # At the last ply the three games ran together, and only their new tokens were fed.
    rows, fed_tokens = input_shapes[0]
    assert rows == 3
    assert fed_tokens < 8 < len(tokenizer(prompts[0]).input_ids)

    scores = state.score(range(3), [["f1b5"], ["e2e3"], ["e5f7"]], PLAIN)
    move_end = re.compile(r"[\s+#]|<\|end")  # A space, a sign of check, or "<|endoftext|>".
    ending_tokens = [token for token in range(len(tokenizer)) if move_end.match(tokenizer.decode([token]))]
    for prompt, move, sample, [score] in zip(prompts, ["Bb5", "e3", "Nxf7"], samples, scores, strict=True):
        encoded = tokenizer(prompt, return_tensors="pt")
        length = encoded.input_ids.shape[1]
        generated = model.generate(**encoded, max_new_tokens=8, do_sample=False)[0, length:]
        assert sample.written.text == tokenizer.decode(generated).split()[0]

        tokens = tokenizer(f"{prompt} {move}", return_tensors="pt").input_ids  # [1, positions]
        probabilities = model(tokens).logits[0].softmax(1)  # [positions, vocabulary]
        of_move = probabilities[range(length - 1, tokens.shape[1] - 1), tokens[0, length:]].prod()
        of_ending = probabilities[-1, ending_tokens].sum()
        assert score == pytest.approx(float(of_move * of_ending), rel=1e-2)


def test_a_hub_models_identity_is_its_commit(small_model, rules_of):
    snapshot = snapshot_download(small_model, local_files_only=True, allow_patterns=["config.json"])
    identity = connect(small_model, rules_of("chess")).backend.identity
    assert identity == Path(snapshot).name
    assert re.fullmatch("[0-9a-f]{40}", identity)


def test_a_prompt_longer_than_the_context_loses_its_start(small_model, oracle, rules_of):
    model, tokenizer = oracle
    moves = ("Nf3", "Nf6", "Ng1", "Ng8") * 110
    tokens = tokenizer(" ".join(moves), return_tensors="pt").input_ids
    room = model.config.max_position_embeddings - 16  # A completion may have 16 tokens.
    assert tokens.shape[1] > model.config.max_position_embeddings
    generated = model.generate(tokens[:, -room:], max_new_tokens=6, do_sample=False)[0, room:]
    backend = connect(small_model, rules_of("chess"), notation="san").backend
    [[answer]] = backend.answer([Question(prompt_of(moves), [0])], 0)
    assert answer.text == tokenizer.decode(generated).split()[0]


def test_an_export_needs_no_daydream_and_gives_the_same_probabilities(built, exported):
    card = (exported / "README.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", card, re.S)
    [example] = [example for example in examples if "from transformers" in example]
    script = f"""import sys; sys.modules["daydream"] = None
{example}
tokens = tokenizer({" ".join(LONG_GAME)!r}, return_tensors="pt").input_ids
chosen = model(tokens).logits[0].softmax(1)[range(tokens.shape[1] - 1), tokens[0, 1:]]
print(chosen.view(-1, 2).prod(1).tolist())
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=exported, text=True).splitlines()
    dreamer = daydream.load(built("micro-gpt"))
    ours = [dreamer.probabilities(LONG_GAME[:ply], [move])[0] for ply, move in enumerate(LONG_GAME)]
    assert json.loads(output[-1]) == pytest.approx(ours, rel=1e-3)
    assert output[0].startswith("e2e3")
    legal = json.loads((built("micro-gpt") / "gate.json").read_text())["legal_move_rate"]
    assert f"Of its {legal['moves']} first attempts, {legal['rate']:.2%} were legal" in card


def test_an_export_scores_alike_past_its_window_and_with_little_room_to_cache(built, exported, monkeypatch):
    monkeypatch.setattr(kv_cache, "MAX_STORED_BYTES", 30_000)
    ours = daydream.load(built("micro-gpt"))
    backend = connect(exported, ours.rules).backend
    games = [tuple(LONG_GAME[:plies]) for plies in (0, 20, 3, 23, 21, 4)]
    candidates = ["b2b3", "a3b1"]
    for batch in (games[:3], games, games[::-1]):
        expected = np.array([ours.probabilities(moves, candidates) for moves in batch])
        scores = np.array(backend.score([prompt_of(moves) for moves in batch], [candidates] * len(batch)))
        # The tolerance is wide because the backend also counts the probability that the move ends there.
        assert scores == pytest.approx(expected, rel=0.05)
    assert backend._runner._stored_bytes <= 30_000


def test_an_export_has_the_same_gate(built, exported, rules_of, tmp_path):
    def gate_of(dreamer, folder):
        games = folder / "games.parquet"
        attempts = folder / "attempts.parquet"
        pgn = folder / "games.pgn"
        about = folder / "harness.json"
        record_games(dreamer, games, attempts, pgn, about, HarnessSettings(games=40), EngineSettings(), 1)
        write_gate("any", games, attempts, about, folder / "gate.json", GateSettings())
        return read_json(folder / "gate.json")

    ours = gate_of(daydream.load(built("micro-gpt")), tmp_path / "ours")["legal_move_rate"]
    theirs = gate_of(connect(exported, rules_of("gardner")), tmp_path / "theirs")["legal_move_rate"]
    our_low, our_high = ours["interval"]
    their_low, their_high = theirs["interval"]
    assert 0.05 < their_low < our_high
    assert our_low < their_high
    assert pd.read_parquet(tmp_path / "theirs" / "attempts.parquet").probability.between(0, 1).all()


def test_an_export_is_examined_on_its_own_rule_set(exported, tmp_path):
    assert daydream.examine(f"hf:{exported}", tmp_path, games=1, exam_games=1)["rules"] == "gardner"


def test_a_chat_model_is_given_its_template(exported, rules_of, tmp_path):
    with pytest.raises(DaydreamError, match="no chat template"):
        connect(exported, rules_of("gardner"), chat=True)
    folder = shutil.copytree(exported, tmp_path / "chat")
    (folder / "chat_template.jinja").write_text("<s>b2b3 {{ messages[0].content }}")
    chat_model = connect(folder, rules_of("gardner"), chat=True, template="{moves}", max_tokens=2)
    [[expected]] = connect(exported, rules_of("gardner")).backend.answer(
        [Question(prompt_of(("b2b3", "a4a3")), [0])], 0
    )
    [[answer]] = chat_model.backend.answer([Question(prompt_of(("a4a3",)), [0])], 0)
    assert answer == Answer(f" {expected.text}", probability=None, reply=f" {expected.text}")
    assert not chat_model.has_probabilities


def test_no_remote_code_runs_unless_asked(exported, rules_of, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr("sys.path", list(sys.path))
    folder = shutil.copytree(exported, tmp_path / "custom")
    marker = tmp_path / "ran"  # The model's own code creates this file.
    (folder / "own.py").write_text(
        f"from transformers import MistralConfig, MistralForCausalLM\nopen({str(marker)!r}, 'w').close()\n"
        "class Config(MistralConfig):\n    model_type = 'own'\n"
        "class Model(MistralForCausalLM):\n    config_class = Config\n"
    )
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    config = json.loads((folder / "config.json").read_text()) | {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(DaydreamError, match="--trust-remote-code"):
        connect(folder, rules_of("gardner"))
    assert not marker.exists()
    connect(folder, rules_of("gardner"), trust_remote_code=True)
    assert marker.exists()


def test_the_wrong_notation_is_named(exported, tmp_path):
    with pytest.raises(DaydreamError, match=r"cannot read .* Give the notation"):
        daydream.examine(f"hf:{exported}", tmp_path, notation="pgn", games=1)


def test_export_refuses_folders_of_others(built, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(DaydreamError, match="no earlier export"):
        export(daydream.load(built("micro-gpt")), tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["README.md"]
