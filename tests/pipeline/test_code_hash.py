"""Which edits change the hash of a stage's code."""

import shutil

import pytest

from daydream.pipeline.hashing.code_hash import ReachedCode
from daydream.util.paths import PACKAGE

GATE = "daydream.evaluation.gate.write_gate"
TRAIN = "daydream.training.train.train"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(
        PACKAGE, tmp_path / "daydream", ignore=shutil.ignore_patterns("__pycache__", "pretrained")
    )


@pytest.fixture(scope="module")
def before():
    return {function: ReachedCode(function).hash for function in (GATE, TRAIN)}


@pytest.mark.parametrize(
    ("function", "file", "old", "new", "reruns"),
    [
        (GATE, "evaluation/gate.py", "\ndef _by_ply", "\n# A comment.\n\n\ndef _by_ply", False),
        (GATE, "evaluation/gate.py", '"""The gate:', '"""A gate:', False),
        (GATE, "evaluation/gate.py", '"""Write gate.json,', '"""Write the file,', False),
        (GATE, "evaluation/gate.py", 'row["attempt"] == 1', "(row['attempt']\n == 1)", False),
        (GATE, "evaluation/gate.py", "_by_ply", "_by_band", False),
        (GATE, "evaluation/gate.py", "\ndef _by_ply", "\ndef unused(): ...\ndef _by_ply", False),
        (GATE, "util/errors.py", "Did you mean", "Perhaps", False),
        (GATE, "util/files.py", "is damaged or is not", "is broken, or is not", False),
        (TRAIN, "game/engine/uci.py", "The engine died", "The engine has stopped", False),
        (TRAIN, "game/engine/uci.py", "Correct it in variants.ini.", "Mend it.", False),
        (TRAIN, "training/train.py", "Resuming from", "Going on from", False),
        (TRAIN, "training/train.py", 'f"Training {', 'f"Teaching {', False),
        (GATE, "evaluation/gate.py", 'row["attempt"] == 1', 'row["attempt"] == 1.0', True),
        (GATE, "evaluation/gate.py", 'game["fault"] is None', 'game["fault"] is not None', True),
        (GATE, "evaluation/gate.py", '"fault"', '"cause"', True),
        (GATE, "results/statistics.py", "BAND = ", "BAND = 1 + ", True),
        (GATE, "evaluation/__init__.py", '\n"""', '\n"""\nimport random\nrandom.seed(1)', True),
        (TRAIN, "game/engine/uci.py", "Hash value 1", "Hash value 2", True),
        (TRAIN, "game/engine/launcher.py", "import os", "import os\nos.nice(1)", True),
        (TRAIN, "training/train.py", "if not np.isfinite(loss)", "if np.isnan(loss)", True),
        (TRAIN, "training/objectives/board.py", "WEIGHT = 0.25", "WEIGHT = 0.4", True),
        (TRAIN, "training/trainer.py", "import torch\n", "import other as torch\n", True),
        (TRAIN, "settings/model.py", "def kept_steps(self)", "def kept_steps(self, more=1)", True),
    ],
)
@pytest.mark.slow
def test_behaviour_counts_and_wording_does_not(copy, before, function, file, old, new, reruns):
    text = (copy / file).read_text()
    assert old in text
    (copy / file).write_text(text.replace(old, new))
    assert (ReachedCode(function, copy).hash != before[function]) == reruns


def test_moving_files_changes_nothing(copy, before):
    (copy / "learning").mkdir()
    (copy / "learning" / "__init__.py").touch()
    (copy / "training" / "train.py").rename(copy / "learning" / "stage.py")
    (copy / "training" / "optimizer.py").rename(copy / "learning" / "updates.py")
    for path in copy.rglob("*.py"):
        path.write_text(path.read_text().replace("daydream.training.optimizer", "daydream.learning.updates"))
    assert ReachedCode("daydream.learning.stage.train", copy).hash == before[TRAIN]


def test_a_template_counts(copy):
    page = "daydream.reports.pages.exam.write_exam_page"
    (copy / "reports" / "web" / "cases" / "exam.html").write_text("Another page")
    assert ReachedCode(page, copy).hash != ReachedCode(page).hash
