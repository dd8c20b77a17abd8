# Snakemake loads this profile by itself. It sets no default-resources, which would override a site's, and no
# cores, which would cap a cluster job's threads.
rerun-incomplete: true
