# What a job needs under --use-conda. Daydream itself is the copy that Snakemake runs.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - jinja2
  - matplotlib-base
  - numba
  - openpyxl
  - pandas
  - platformdirs
  - pyarrow
  - pydantic
  - pyyaml
  - requests
  - rich
  - safetensors
  - scipy
  - pip
  - pip:
      - chardet>=7.8,<8
      - chess>=2.0,<3
      - filelock>=3.30
      - openai>=2
      - transformers>=5.27,<6
      - pyffish==0.0.90
