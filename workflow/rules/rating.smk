from daydream.pipeline.stages import rating as rating_lab


rule calibration_sample:
    """Choose rated games, evenly over ratings and time controls."""
    input:
        rating_lab.sources(plan),
    output:
        "results/calibration/sample.parquet",
    log:
        "results/calibration/logs/sample.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        job=plan.job("calibration_sample"),
    shell:
        JOB


rule calibration_analysis:
    """Analyse one shard of them."""
    input:
        "results/calibration/sample.parquet",
    output:
        "results/calibration/analysis/{shard}-of-{shards}.parquet",
    log:
        "results/calibration/logs/analysis-{shard}-of-{shards}.log",
    wildcard_constraints:
        shard=r"\d+",
        shards=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=240,
    params:
        job=plan.job("calibration_analysis"),
    shell:
        JOB


rule calibration_fit:
    """Fit the mappings from Elo to the model's parameters."""
    input:
        "results/calibration/sample.parquet",
        rating_lab.calibration_shards(plan),
    output:
        "results/calibration/calibration.json",
    log:
        "results/calibration/logs/fit.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        job=plan.job("calibration_fit"),
    shell:
        JOB


rule calibration_validation:
    """Test the calibration on the games that were held out."""
    input:
        "results/calibration/calibration.json",
        "results/calibration/sample.parquet",
        rating_lab.calibration_shards(plan),
    output:
        "results/calibration/validation.json",
        "results/calibration/validation.png",
    log:
        "results/calibration/logs/validation.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        job=plan.job("calibration_validation"),
    shell:
        JOB


rule calibration:
    input:
        "results/calibration/validation.json",


rule rating_analysis:
    """Analyse one shard of a tier's unseen games. It does not depend on the model."""
    input:
        "results/{tier}/rules.json",
        "results/{tier}/corpus.parquet",
        lambda wildcards: rating_lab.tier_calibration(plan, wildcards),
    output:
        "results/{tier}/rating/{shard}-of-{shards}.parquet",
    log:
        "results/{tier}/logs/rating-{shard}-of-{shards}.log",
    wildcard_constraints:
        shard=r"\d+",
        shards=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        job=plan.job("rating_analysis"),
    shell:
        JOB


rule rating:
    """Ask the dreamer for its moves in those positions, and rate them."""
    input:
        "results/{tier}/model",
        "results/{tier}/corpus.parquet",
        lambda wildcards: rating_lab.tier_calibration(plan, wildcards),
        lambda wildcards: rating_lab.tier_shards(plan, wildcards),
    output:
        "results/{tier}/rating.json",
    log:
        "results/{tier}/logs/rating.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        job=plan.job("rating"),
    shell:
        JOB
