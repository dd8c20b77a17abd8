# Snakemake loads this profile by itself. It sets no default-resources, which would override a site's.
cores: all
rerun-incomplete: true
