"""Writes the folder that `daydream export` makes.

Every export holds the model's own files in `model/`, its card and, if there is one, its gate. A GPT that
reads squares is also written as a model of `transformers`, at the top of the folder.
"""

from dataclasses import replace
from pathlib import Path

from daydream.model.dreamer import Dreamer
from daydream.model.folders import MODEL_FILES
from daydream.model.gpt.network import GPT
from daydream.publishing.card import model_card
from daydream.publishing.mistral import TRANSFORMERS_FILES, write_for_transformers
from daydream.results.gate import Gate
from daydream.util.errors import DaydreamError
from daydream.util.files import write_text
from daydream.util.outputs import Outputs

RULES_FILE = "daydream-rules.json"  # It tells `daydream examine` which rule set an exported model plays.
_EXPORTED_FILES = (
    RULES_FILE,
    "README.md",
    Gate.FILE_NAME,
    *(f"model/{name}" for name in MODEL_FILES),
    *TRANSFORMERS_FILES,
)


def export(
    dreamer: Dreamer,
    out: Path,
    gate_file: Path | None = None,
    force: bool = False,
    licence: str = "gpl-3.0",
) -> Gate | None:
    """Write a model to the folder `out`, and return its gate if `gate_file` is that.

    A folder that holds anything but an earlier export is refused, unless `force` is set.
    """
    has_visible_files = out.is_dir() and any(out.glob("[!.]*"))
    is_earlier_export = (out / RULES_FILE).is_file()
    if has_visible_files and not is_earlier_export and not force:
        raise DaydreamError(f"{out} exists and is no earlier export. Give -o a new folder, or give --force.")
    gate = Gate.read(gate_file) if gate_file and gate_file.is_file() else None
    if gate and gate.model_sha256 != dreamer.hash:
        gate = None
    with Outputs("export", out, _EXPORTED_FILES, force) as outputs:
        _without_local_paths(dreamer).write(outputs.scratch / "model")
        if isinstance(dreamer.network, GPT):
            write_for_transformers(dreamer.network, outputs.scratch)
        if gate:
            gate.write(outputs.scratch / Gate.FILE_NAME)
        write_text(outputs.scratch / "README.md", model_card(dreamer, gate, out.resolve().name, licence))
        dreamer.rules.write(outputs.scratch / RULES_FILE)
    return gate


def _without_local_paths(dreamer: Dreamer) -> Dreamer:
    """Leave out `training.start_from`, which may be a path on this machine. `started_from` has its hash."""
    training = dreamer.metadata.get("training") or {}
    if not training.get("start_from"):
        return dreamer
    return replace(dreamer, metadata=dreamer.metadata | {"training": training | {"start_from": None}})
