rule harness:
    """Play the dreamer against the engine, keeping every attempt."""
    input:
        model="results/{tier}/model",
    output:
        games="results/{tier}/games.parquet",
        attempts="results/{tier}/attempts.parquet",
        pgn="results/{tier}/games.pgn",
        about="results/{tier}/harness.json",
    log:
        "results/{tier}/logs/harness.log",
    conda:
        ENVIRONMENT
    threads: setting("resources.threads")
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        settings=sections("harness", "engine"),
    shell:
        stage("daydream.dream.records.run_harness")


rule gate:
    """Judge the games. The job succeeds whether or not the tier passes."""
    input:
        games="results/{tier}/games.parquet",
        attempts="results/{tier}/attempts.parquet",
        harness="results/{tier}/harness.json",
    output:
        out=report("results/{tier}/gate.json", category="Gates", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/gate.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections("gate", tier="{tier}"),
    shell:
        stage("daydream.dream.gate.judge")


rule heldout:
    """Measure the dreamer on unseen corpus games."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
    output:
        out=report("results/{tier}/heldout.json", category="Unseen games", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/heldout.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        settings=sections(),
    shell:
        stage("daydream.dream.heldout.measure_heldout")


rule release:
    """Bundle a model that passed its gate."""
    input:
        gate_file="results/{tier}/gate.json",
        model_folder="results/{tier}/model",
        corpus_file="results/{tier}/corpus.json",
    output:
        out=directory("results/{tier}/release"),
    log:
        "results/{tier}/logs/release.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections("engine", tier="{tier}", settings=dream.whole_tier, versions=dream.versions),
    shell:
        stage("daydream.dream.release.write_release")
