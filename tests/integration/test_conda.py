"""A build in the environment that Snakemake makes. Run it with `make test-conda`; it needs conda-forge."""

import shutil

import pytest

pytestmark = pytest.mark.conda


def test_a_tier_builds_with_use_conda(project, tmp_path):
    if not shutil.which("conda"):
        pytest.fail("Put conda on the PATH.")
    targets = [f"results/micro/{file}" for file in ("release", "dream.html", "sweep.png")]
    targets += ["results/report.html", "results/summary.csv"]
    with_conda = ["--use-conda", "--conda-prefix", tmp_path / "environments"]
    project.run(*targets, *with_conda)
    (torch,) = (tmp_path / "environments").glob("*/conda-meta/pytorch-cpu-*.json")
    (pyarrow,) = torch.parent.glob("pyarrow-[0-9]*.json")
    versions = project.read("micro/release/provenance.json")["versions"]
    assert pyarrow.name.startswith(f"pyarrow-{versions['pyarrow']}-")
    assert project.read("micro/gate.json")["passed"]
    assert project.due(*targets, *with_conda) == set()
