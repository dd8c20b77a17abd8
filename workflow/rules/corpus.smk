rule rules:
    """Check the rule set against the engine, and decide who serves it."""
    output:
        "results/{tier}/rules.json",
    log:
        "results/{tier}/logs/rules.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("rules"),
    shell:
        JOB


rule download:
    """Stream and filter one month of Lichess. It runs locally: compute nodes need no network."""
    output:
        "results/{tier}/parts/lichess-{month}.parquet",
    log:
        "results/{tier}/logs/download-{month}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=1440,
    params:
        job=plan.job("download"),
    shell:
        JOB


rule ingest:
    """Read and filter local files."""
    input:
        "results/{tier}/rules.json",
        plan.raw_files,
    output:
        "results/{tier}/parts/files.parquet",
    log:
        "results/{tier}/logs/ingest.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        job=plan.job("ingest"),
    shell:
        JOB


rule selfplay:
    """Play one shard of self-play games."""
    input:
        "results/{tier}/rules.json",
    output:
        "results/{tier}/parts/selfplay-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/selfplay-{start}-{stop}.log",
    wildcard_constraints:
        start=r"\d+",
        stop=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        job=plan.job("selfplay"),
    shell:
        JOB


rule corpus:
    """Join the parts, drop duplicates, and split by game."""
    input:
        plan.parts,
    output:
        "results/{tier}/corpus.parquet",
        "results/{tier}/corpus.json",
    log:
        "results/{tier}/logs/corpus.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        job=plan.job("corpus"),
    shell:
        JOB
