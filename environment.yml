# micromamba create -f environment.yml (or conda env create -f environment.yml), from this folder.
name: daydream
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - numba
  - pandas
  - pyarrow
  - pip
  # The rest comes from pip: beside a recent torch, the solver would pick mlflow 1.2.
  - pip:
      - --editable .[dev]
