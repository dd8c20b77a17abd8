rule rules:
    """Check the rule set against the engine, and decide who serves it."""
    output:
        out="results/{tier}/rules.json",
    log:
        "results/{tier}/logs/rules.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections("engine", definition=corpus.definition),
    shell:
        stage("daydream.game.verify.write_rules", keep=True)


rule download:
    """Stream and filter one month of Lichess. It runs locally: compute nodes need no network."""
    output:
        out="results/{tier}/parts/lichess-{month}.parquet",
    log:
        "results/{tier}/logs/download-{month}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(1440),
    params:
        settings=sections(corpus=corpus.import_settings, month="{month}"),
    shell:
        stage("daydream.corpus.lichess.download_month")


rule ingest:
    """Read and filter local files."""
    input:
        rules="results/{tier}/rules.json",
        paths=user_files(corpus.raw_files),
    output:
        out="results/{tier}/parts/files.parquet",
    log:
        "results/{tier}/logs/ingest.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(240),
    params:
        settings=sections(corpus=corpus.import_settings),
    shell:
        stage("daydream.corpus.files.import_files")


rule selfplay:
    """Play one shard of self-play games."""
    input:
        rules="results/{tier}/rules.json",
    output:
        out="results/{tier}/parts/selfplay-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/selfplay-{start}-{stop}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(60),
    params:
        settings=sections(
            "corpus.selfplay", "corpus.seed", "engine", without=["selfplay.shard_games"], games=corpus.shard
        ),
    shell:
        stage("daydream.corpus.selfplay.write_selfplay")


rule corpus:
    """Join the parts, drop duplicates, and split by game."""
    input:
        parts=planned(corpus.parts),
    output:
        out="results/{tier}/corpus.parquet",
        about="results/{tier}/corpus.json",
    log:
        "results/{tier}/logs/corpus.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(60),
    params:
        settings=sections(corpus=corpus.settings, shared=corpus.is_shared),
    shell:
        stage("daydream.corpus.assemble.write_corpus", keep=True)
