HARNESS = build.stage("harness", "daydream.evaluation.harness_files.run_harness", "harness", "engine")


rule harness:
    """Play the dreamer against the engine, keeping every attempt."""
    input:
        model="results/{tier}/model",
        outdated=HARNESS.if_outdated,
    output:
        games=update("results/{tier}/games.parquet"),
        attempts=update("results/{tier}/attempts.parquet"),
        pgn=update("results/{tier}/games.pgn"),
        about=update("results/{tier}/harness.json"),
    log:
        "results/{tier}/logs/harness.log",
    conda:
        ENVIRONMENT
    threads: build.setting("resources.threads")
    resources:
        **build.tier_resources(mem_mb=4000, runtime=60),
    params:
        **HARNESS.params,
    shell:
        HARNESS.command


GATE = build.stage("gate", "daydream.evaluation.gate.write_gate", "gate", tier="{tier}")


rule gate:
    """Judge the games. The job succeeds whether or not the tier passes."""
    input:
        games="results/{tier}/games.parquet",
        attempts="results/{tier}/attempts.parquet",
        harness="results/{tier}/harness.json",
        outdated=GATE.if_outdated,
    output:
        out=report(update("results/{tier}/gate.json"), category="Gates", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/gate.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **GATE.params,
    shell:
        GATE.command


HELDOUT = build.stage("heldout", "daydream.evaluation.heldout.measure_heldout")


rule heldout:
    """Measure the dreamer on unseen corpus games."""
    input:
        model=build.files(outside.own_model),
        corpus="results/{tier}/corpus.parquet",
        outdated=HELDOUT.if_outdated,
    output:
        out=report(update("results/{tier}/heldout.json"), category="Unseen games", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/heldout.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        **HELDOUT.params,
    shell:
        HELDOUT.command


RELEASE = build.stage(
    "release",
    "daydream.evaluation.release.write_release",
    "engine",
    tier="{tier}",
    settings=dream.whole_tier,
    versions=dream.versions,
)


rule release:
    """Bundle a model that passed its gate."""
    input:
        gate_file="results/{tier}/gate.json",
        model_folder="results/{tier}/model",
        corpus_file=build.files(model.training_corpus),
        outdated=RELEASE.if_outdated,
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
        **RELEASE.params,
    shell:
        RELEASE.command
