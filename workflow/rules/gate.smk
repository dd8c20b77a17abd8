rule harness:
    """Play the dreamer against the engine, keeping every attempt."""
    input:
        "results/{tier}/model",
    output:
        "results/{tier}/games.parquet",
        "results/{tier}/attempts.parquet",
        "results/{tier}/games.pgn",
        "results/{tier}/harness.json",
    log:
        "results/{tier}/logs/harness.log",
    conda:
        ENVIRONMENT
    threads: scheduler.threads
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        job=plan.job("harness"),
    shell:
        JOB


rule gate:
    """Judge the games. The job succeeds whether or not the tier passes."""
    input:
        "results/{tier}/games.parquet",
        "results/{tier}/attempts.parquet",
        "results/{tier}/harness.json",
    output:
        "results/{tier}/gate.json",
    log:
        "results/{tier}/logs/gate.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("gate"),
    shell:
        JOB


rule heldout:
    """Measure the dreamer on unseen corpus games."""
    input:
        "results/{tier}/model",
        "results/{tier}/corpus.parquet",
    output:
        "results/{tier}/heldout.json",
    log:
        "results/{tier}/logs/heldout.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        job=plan.job("heldout"),
    shell:
        JOB


rule release:
    """Bundle a model that passed its gate."""
    input:
        "results/{tier}/gate.json",
        "results/{tier}/model",
        "results/{tier}/corpus.json",
    output:
        directory("results/{tier}/release"),
    log:
        "results/{tier}/logs/release.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("release"),
    shell:
        JOB
