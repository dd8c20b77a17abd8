RULES = build.stage(
    "rules", "daydream.game.variants.verification.write_rules", "engine", definition=corpus.definition
)


rule rules:
    """Check the rule set against the engine, and decide whether the move generator can play it."""
    input:
        outdated=RULES.if_outdated,
    output:
        out=update("results/{tier}/rules.json"),
    log:
        "results/{tier}/logs/rules.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **RULES.params,
    shell:
        RULES.command


DOWNLOAD = build.stage(
    "download",
    "daydream.corpus.lichess.download_month",
    corpus=corpus.import_settings,
    month="{month}",
    keep=True,
)


rule download:
    """Stream and filter one month of Lichess. It runs locally: compute nodes need no network."""
    input:
        outdated=DOWNLOAD.if_outdated,
    output:
        out=update("results/{tier}/parts/lichess-{month}.parquet"),
    log:
        "results/{tier}/logs/download-{month}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(1440),
    params:
        **DOWNLOAD.params,
    shell:
        DOWNLOAD.command


INGEST = build.stage(
    "ingest", "daydream.corpus.local_files.import_files", corpus=corpus.import_settings, keep=True
)


rule ingest:
    """Read and filter local files."""
    input:
        rules="results/{tier}/rules.json",
        paths=build.files(corpus.raw_files),
        outdated=INGEST.if_outdated,
    output:
        out=update("results/{tier}/parts/files.parquet"),
    log:
        "results/{tier}/logs/ingest.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(240),
    params:
        **INGEST.params,
    shell:
        INGEST.command


SELFPLAY = build.stage(
    "selfplay",
    "daydream.corpus.selfplay.write_selfplay",
    "corpus.selfplay",
    "corpus.seed",
    "engine",
    without=["selfplay.shard_games"],
    games=corpus.shard,
    keep=True,
)


rule selfplay:
    """Play one shard of self-play games."""
    input:
        rules="results/{tier}/rules.json",
        outdated=SELFPLAY.if_outdated,
    output:
        out=update("results/{tier}/parts/selfplay-{start}-{stop}.parquet"),
    log:
        "results/{tier}/logs/selfplay-{start}-{stop}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(60),
    params:
        **SELFPLAY.params,
    shell:
        SELFPLAY.command


CORPUS = build.stage(
    "corpus",
    "daydream.corpus.assemble.write_corpus",
    corpus=corpus.settings,
    shared=corpus.is_shared,
    keep=True,
)


rule corpus:
    """Join the parts, drop duplicates, and split by game."""
    input:
        parts=build.files(corpus.parts),
        outdated=CORPUS.if_outdated,
    output:
        out=update("results/{tier}/corpus.parquet"),
        about=update("results/{tier}/corpus.json"),
    log:
        "results/{tier}/logs/corpus.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(60),
    params:
        **CORPUS.params,
    shell:
        CORPUS.command
