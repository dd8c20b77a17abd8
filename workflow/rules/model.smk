rule tokenizer:
    """Write the tier's vocabulary."""
    input:
        rules="results/{tier}/rules.json",
    output:
        out="results/{tier}/tokenizer.json",
    log:
        "results/{tier}/logs/tokenizer.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections("tokenizer"),
    shell:
        stage("daydream.model.tokenizers.make_tokenizer", keep=True)


rule labels:
    """Have the engine label one shard of games, for a rule set whose moves only it knows."""
    input:
        rules="results/{tier}/rules.json",
        corpus="results/{tier}/corpus.parquet",
    output:
        out="results/{tier}/parts/labels-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/labels-{start}-{stop}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(60),
    params:
        settings=sections(
            "labels", "engine", without=["labels.games", "labels.shard_games"], games=corpus.shard
        ),
    shell:
        stage("daydream.model.shards.write_shard")


rule train:
    """Train. The checkpoints in training/ are no outputs, so a failed job keeps them."""
    input:
        corpus="results/{tier}/corpus.parquet",
        tokenizer="results/{tier}/tokenizer.json",
        rules="results/{tier}/rules.json",
        shards=planned(model.shards),
    output:
        out=directory("results/{tier}/model"),
        run="results/{tier}/training/run.json",
    log:
        "results/{tier}/logs/train.log",
    conda:
        ENVIRONMENT
    threads: setting("resources.threads")
    resources:
        mem_mb=setting("resources.memory_mb"),
        runtime=minutes(setting("resources.minutes")),
        gpu=setting("resources.gpus"),
    params:
        settings=sections("model", "training"),
    shell:
        stage("daydream.model.training.train", keep=True)
