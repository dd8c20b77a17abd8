# The parts of the calibration section that one stage alone uses. The source reaches it as inputs.
CHOOSING = ["calibration.games", "calibration.held_out"]
FITTING = ["calibration.pool", "calibration.gradient", "calibration.loss"]
OTHERS = ["calibration.source", "calibration.depth", "calibration.shards"]


rule calibration_sample:
    """Choose rated games, evenly over ratings and time controls."""
    input:
        paths=user_files(rating.sources),
    output:
        out="results/calibration/sample.parquet",
    log:
        "results/calibration/logs/sample.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(240),
    params:
        settings=sections("calibration", without=FITTING + OTHERS),
    shell:
        stage("daydream.rating.sample.choose_games")


rule calibration_analysis:
    """Analyse one shard of them."""
    input:
        sample="results/calibration/sample.parquet",
    output:
        out="results/calibration/analysis/{shard}-of-{shards}.parquet",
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
        settings=sections("calibration.depth", "engine", shard="{shard}", shards="{shards}"),
    shell:
        stage("daydream.rating.shards.analyse_sample")


rule calibration_fit:
    """Fit the mappings from Elo to the model's parameters."""
    input:
        sample="results/calibration/sample.parquet",
        shards=planned(rating.calibration_shards),
    output:
        out="results/calibration/calibration.json",
    log:
        "results/calibration/logs/fit.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        settings=sections("calibration", without=CHOOSING + OTHERS),
    shell:
        stage("daydream.rating.records.write_calibration")


rule calibration_validation:
    """Test the calibration on the games that were held out."""
    input:
        fitted="results/calibration/calibration.json",
        sample="results/calibration/sample.parquet",
        shards=planned(rating.calibration_shards),
    output:
        out="results/calibration/validation.json",
        plot=report("results/calibration/validation.png", category="Ratings"),
    log:
        "results/calibration/logs/validation.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        settings=sections("calibration.seed"),
    shell:
        stage("daydream.views.rating_plots.validate_and_plot")


rule calibration:
    input:
        "results/calibration/validation.json",


rule rating_analysis:
    """Analyse one shard of a tier's unseen games. It does not depend on the model."""
    input:
        rules="results/{tier}/rules.json",
        corpus="results/{tier}/corpus.parquet",
        fitted=user_files(rating.tier_calibration),
    output:
        out="results/{tier}/rating/{shard}-of-{shards}.parquet",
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
        settings=sections("rating.positions", "engine", shard="{shard}", shards="{shards}"),
    shell:
        stage("daydream.rating.shards.analyse_corpus")


rule rating:
    """Ask the dreamer for its moves in those positions, and rate them."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
        fitted=user_files(rating.tier_calibration),
        shards=planned(rating.tier_shards),
    output:
        out=report("results/{tier}/rating.json", category="Ratings", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/rating.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        settings=sections(
            "rating",
            "harness.temperature",
            "harness.soft_cap",
            "harness.dreaminess",
            without=["rating.calibration"],
        ),
    shell:
        stage("daydream.rating.dreamer.rate_dreamer")
