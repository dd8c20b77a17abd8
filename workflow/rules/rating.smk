# Each stage of a calibration leaves out the settings that only the others use.
CHOOSING = ["calibration.games", "calibration.held_out"]
FITTING = ["calibration.pool", "calibration.gradient", "calibration.loss"]
ANALYSING = ["calibration.analyst", "calibration.depth", "calibration.nodes"]
OTHERS = ["calibration.source", "calibration.shards", *ANALYSING]


CALIBRATION_SAMPLE = build.stage(
    "calibration_sample",
    "daydream.rating.calibration.sample.choose_games",
    "calibration",
    without=FITTING + OTHERS,
)


rule calibration_sample:
    """Choose rated games, evenly over ratings and time controls."""
    input:
        paths=build.files(rating.sources),
        outdated=CALIBRATION_SAMPLE.if_outdated,
    output:
        out=update("results/calibration/sample.parquet"),
    log:
        "results/calibration/logs/sample.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(240),
    params:
        **CALIBRATION_SAMPLE.params,
    shell:
        CALIBRATION_SAMPLE.command


CALIBRATION_ANALYSIS = build.stage(
    "calibration_analysis",
    "daydream.rating.analysis.shards.analyse_sample",
    *ANALYSING,
    "engine",
    shard="{shard}",
    shards="{shards}",
)


rule calibration_analysis:
    """Analyse one shard of the chosen games."""
    input:
        sample="results/calibration/sample.parquet",
        outdated=CALIBRATION_ANALYSIS.if_outdated,
    output:
        out=update("results/calibration/analysis/{shard}-of-{shards}.parquet"),
    log:
        "results/calibration/logs/analysis-{shard}-of-{shards}.log",
    wildcard_constraints:
        shard=r"\d+",
        shards=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(240),
    params:
        **CALIBRATION_ANALYSIS.params,
    shell:
        CALIBRATION_ANALYSIS.command


CALIBRATION_FIT = build.stage(
    "calibration_fit",
    "daydream.rating.calibration.stages.write_calibration",
    "calibration",
    without=CHOOSING + OTHERS,
)


rule calibration_fit:
    """Fit the mappings from Elo to the model's parameters."""
    input:
        sample="results/calibration/sample.parquet",
        shards=build.files(rating.calibration_shards),
        outdated=CALIBRATION_FIT.if_outdated,
    output:
        out=update("results/calibration/calibration.json"),
    log:
        "results/calibration/logs/fit.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        **CALIBRATION_FIT.params,
    shell:
        CALIBRATION_FIT.command


CALIBRATION_VALIDATION = build.stage(
    "calibration_validation", "daydream.reports.plots.calibration.validate_and_plot", "calibration.seed"
)


rule calibration_validation:
    """Test the calibration on the games that were held out."""
    input:
        fitted="results/calibration/calibration.json",
        sample="results/calibration/sample.parquet",
        shards=build.files(rating.calibration_shards),
        outdated=CALIBRATION_VALIDATION.if_outdated,
    output:
        out=update("results/calibration/validation.json"),
        plot=report(update("results/calibration/validation.png"), category="Ratings"),
    log:
        "results/calibration/logs/validation.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        **CALIBRATION_VALIDATION.params,
    shell:
        CALIBRATION_VALIDATION.command


rule calibration:
    input:
        "results/calibration/validation.json",


RATING_ANALYSIS = build.stage(
    "rating_analysis",
    "daydream.rating.analysis.shards.analyse_corpus",
    "rating.positions",
    "engine",
    shard="{shard}",
    shards="{shards}",
)


rule rating_analysis:
    """Analyse one shard of a tier's unseen games. It does not depend on the model."""
    input:
        rules="results/{tier}/rules.json",
        corpus="results/{tier}/corpus.parquet",
        fitted=build.files(rating.tier_calibration),
        outdated=RATING_ANALYSIS.if_outdated,
    output:
        out=update("results/{tier}/rating/{shard}-of-{shards}.parquet"),
    log:
        "results/{tier}/logs/rating-{shard}-of-{shards}.log",
    wildcard_constraints:
        shard=r"\d+",
        shards=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(60),
    params:
        **RATING_ANALYSIS.params,
    shell:
        RATING_ANALYSIS.command


RATING = build.stage(
    "rating",
    "daydream.rating.dreamer_rating.rate_dreamer",
    "rating",
    "harness.temperature",
    "harness.soft_cap",
    "harness.dreaminess",
    without=["rating.calibration"],
)


rule rating:
    """Ask the dreamer for its moves in those positions, and rate them."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
        fitted=build.files(rating.tier_calibration),
        shards=build.files(rating.tier_shards),
        outdated=RATING.if_outdated,
    output:
        out=report(update("results/{tier}/rating.json"), category="Ratings", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/rating.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        **RATING.params,
    shell:
        RATING.command
