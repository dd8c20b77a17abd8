rule tokenizer:
    """Write the tier's vocabulary."""
    input:
        "results/{tier}/rules.json",
    output:
        "results/{tier}/tokenizer.json",
    log:
        "results/{tier}/logs/tokenizer.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("tokenizer"),
    shell:
        JOB


rule train:
    """Train. Checkpoints go to training/, which is no output, so a failed job keeps them."""
    input:
        "results/{tier}/corpus.parquet",
        "results/{tier}/tokenizer.json",
        "results/{tier}/rules.json",
    output:
        directory("results/{tier}/model"),
    log:
        "results/{tier}/logs/train.log",
    conda:
        ENVIRONMENT
    threads: scheduler.threads
    resources:
        mem_mb=lambda wildcards: plan.tier(wildcards).resources.memory_mb,
        runtime=lambda wildcards: plan.tier(wildcards).resources.minutes,
        gpu=lambda wildcards: plan.tier(wildcards).resources.gpus,
    params:
        job=plan.job("train"),
    shell:
        JOB
