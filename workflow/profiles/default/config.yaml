# Snakemake loads this profile by itself. It sets no default-resources, which would override a site's.
__use_yte__: true
__definitions__:
  - from daydream.pipeline.profile import BUILD_NAME, default_cores

?if default_cores():
  cores: ?default_cores()
logger: daydream
rerun-incomplete: true
slurm-jobname-prefix: ?BUILD_NAME
