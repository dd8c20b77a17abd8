"""An export opens in Daydream, from a folder or a hub, and a GPT's opens in other libraries too."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import daydream
from daydream.cli import daydream as command

COMMIT = "a" * 40
MOVES = ["b2b3", "a4b3"]


def run_export(model, out, *options):
    result = CliRunner().invoke(
        command, ["export", str(model), "-o", str(out), *options], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return out


class HubHandler(BaseHTTPRequestHandler):
    """The hub's routes for listing and fetching the files of one repository, lab/model."""

    def do_HEAD(self):
        self.respond()

    def do_GET(self):
        self.wfile.write(self.respond())

    def respond(self):
        files = self.server.files
        path = unquote(urlsplit(self.path).path)
        name = path.split("/", 5)[-1]
        status = 200
        if path.startswith("/api/models/lab/model/tree"):
            listed = [
                {"type": "file", "path": each, "size": len(files[each]), "oid": COMMIT} for each in files
            ]
            body = json.dumps(listed).encode()
        elif path.startswith("/api/models/lab/model"):
            siblings = [{"rfilename": each} for each in files]
            body = json.dumps({"id": "lab/model", "sha": COMMIT, "siblings": siblings}).encode()
        elif path.startswith("/lab/model/resolve/") and name in files:
            self.server.fetched.add(name)
            body = files[name]
        else:
            status = 404
            body = b"{}"
        self.send_response(status)
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound" if "lab/model" in path else "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("name", ["micro", "micro-nextmove", "micro-gpt", "micro-reference"])
def test_every_kind_is_exported_with_a_card_that_the_hubs_library_reads(built, name, tmp_path):
    from huggingface_hub import ModelCard

    folder = run_export(built(name) / "model", tmp_path / "out", "--license", "mit")
    original = daydream.load(built(name))
    opened = daydream.load(f"hf:{folder}")
    assert opened.description == original.description
    assert opened.probabilities(MOVES, ["a2b3"]) == original.probabilities(MOVES, ["a2b3"])

    card = ModelCard.load(folder / "README.md")
    gate = json.loads((built(name) / "gate.json").read_text())
    assert card.data.license == "mit"
    assert card.data.eval_results[0].metric_value == gate["legal_move_rate"]["rate"]
    assert f"This {original.description.kind} is given only moves" in card.text
    example = card.text.split("```python\n")[1].split("```")[0]
    exec(example.replace("hf:.", f"hf:{folder}"), {})


def test_a_shipped_model_is_exported_with_its_gate_and_a_changed_one_without(tmp_path):
    assert "first attempts" in (run_export("micro", tmp_path / "out") / "README.md").read_text()
    dreamer = daydream.load(f"hf:{tmp_path / 'out'}")
    dreamer.module.norm.gain.data *= 2
    dreamer.save(tmp_path / "changed" / "model")
    (tmp_path / "changed" / "gate.json").write_bytes((tmp_path / "out" / "gate.json").read_bytes())
    run_export(tmp_path / "changed", tmp_path / "out")
    assert "have not been put through the gate" in (tmp_path / "out" / "README.md").read_text()
    assert not (tmp_path / "out" / "gate.json").exists()


def test_an_exported_board_model_is_examined_as_one(built, tmp_path):
    folder = run_export(built("micro"), tmp_path / "out")
    gate = daydream.examine(f"hf:{folder}", tmp_path / "examined", games=1)
    assert gate["dreamer"]["kind"] == "board model"


def test_a_model_is_loaded_from_a_hub_and_then_from_the_cache(tmp_path):
    folder = run_export("micro-nextmove", tmp_path / "out")
    hub = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    hub.files = {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*") if path.is_file()
    }
    hub.files["model/code.py"] = b"raise SystemExit"
    hub.fetched = set()
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    # The library reads these when it is imported, so the client is a process of its own.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "cache")}
    script = """
import daydream
print(daydream.load("hf:lab/model").hash)
try:
    daydream.load("hf:lab/missing")
except daydream.DaydreamError as error:
    print(error)
"""

    def load_in_new_process():
        return subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True
        ).splitlines()

    try:
        online = load_in_new_process()
    finally:
        hub.shutdown()
        hub.server_close()
    environment["HF_HUB_OFFLINE"] = "1"
    for model_hash, error in (online, load_in_new_process()):
        assert model_hash == daydream.load("micro-nextmove").hash
        assert error.startswith("hf:lab/missing could not be fetched")
    assert "model/weights.safetensors" in hub.fetched and "model/code.py" not in hub.fetched


def test_someone_elses_model_is_sent_to_examine(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(daydream.DaydreamError, match="daydream examine"):
        daydream.load(f"hf:{tmp_path}")


@pytest.mark.slow
@torch.no_grad()
def test_an_exported_gpt_works_in_transformer_lens(tmp_path):
    from transformer_lens.model_bridge import TransformerBridge

    dreamer = daydream.load("regular-gpt")
    model = TransformerBridge.boot_transformers(
        str(run_export("regular-gpt", tmp_path / "gpt")), device="cpu"
    )
    game = "e2e4 e7e5 g1f3"
    encoded = dreamer.encode([game])
    assert model.to_tokens(game).tolist() == [encoded.tokens.tolist()]
    logits, cache = model.run_with_cache(game)
    np.testing.assert_allclose(logits[0].log_softmax(1), dreamer.module(encoded).log_probs, atol=1e-3)
    ours = dreamer.activations([game])
    np.testing.assert_allclose(cache["blocks.1.hook_resid_post"][0, ::2], ours["layer.2"][0], atol=1e-3)
    attention = cache["blocks.1.attn.hook_pattern"][0, :, ::2].transpose(0, 1)
    np.testing.assert_allclose(attention, ours["layer.2.attention"][0], atol=1e-4)
    assert model([game, "d2d4"]).shape[0] == 2
