"""The two stages that begin with a model which the config names, and which must first be found."""

import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from daydream.api.locating import located
from daydream.model.description import CHECKPOINTS
from daydream.model.dreamer import Dreamer
from daydream.model.folders import MODEL_FILES
from daydream.results.model import PretrainedRecord
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ModelSettings, TrainingSettings
from daydream.training.train import train
from daydream.util.files import atomic
from daydream.util.user_code import module_of, source_hash


def train_tier(
    corpus: Path,
    tokenizer: Path,
    rules: Path,
    out: Path,
    run: Path,
    model: ModelSettings,
    settings: TrainingSettings,
    threads: int,
    code: str,
    shards: Sequence[Path],
    start: Path | None,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """Run `train`, from the model of `training.start_from` if there is one.

    `start` is that model's folder if it is another tier's, which the workflow has then built.
    """
    name = settings.start_from
    with located(name) if isinstance(name, str) else nullcontext(start) as folder:
        train(corpus, tokenizer, rules, out, run, model, settings, threads, code, shards, engine, folder)


def copy_pretrained(pretrained: str, out: Path, engine: EngineSettings = BUNDLED_ENGINE) -> None:
    """Copy a finished model to `out`, a tier's model folder. This stage takes the place of training."""
    with located(pretrained) as folder, atomic(out) as scratch:
        dreamer = Dreamer.open(folder, engine)  # A damaged model fails here, and not in a later stage.
        code = {name: source_hash(module_of(name)) for name in dreamer.network.settings.user_layers}
        scratch.mkdir()
        for name in MODEL_FILES:
            shutil.copyfile(folder / name, scratch / name)
        if (folder / CHECKPOINTS).is_dir():
            shutil.copytree(folder / CHECKPOINTS, scratch / CHECKPOINTS)
        PretrainedRecord(source=pretrained, user_code=code).write(scratch / PretrainedRecord.FILE_NAME)
