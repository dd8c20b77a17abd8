"""Starts a job with the same Daydream that Snakemake runs, even in a conda environment that has none."""

import sys
from importlib import import_module, util
from pathlib import Path

if __name__ == "__main__":
    spec = util.spec_from_file_location("daydream", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["daydream"] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["daydream"])
    import_module("daydream.pipeline.job").main()
