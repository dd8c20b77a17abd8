# snakemake --workflow-profile slurm TARGET. Each rule states its own memory, time and GPUs; see docs/cluster.md.
__use_yte__: true
__definitions__:
  - from daydream.pipeline.profile import BUILD_NAME

executor: slurm
slurm-jobname-prefix: ?BUILD_NAME
logger: daydream
jobs: 50
latency-wait: 60
rerun-incomplete: true
# A job that is cut short is submitted again, with more time. Training goes on from its last checkpoint.
retries: 5
