TOKENIZER = build.stage("tokenizer", "daydream.model.tokenizers.make_tokenizer", "tokenizer")


rule tokenizer:
    """Write the tier's vocabulary."""
    input:
        rules="results/{tier}/rules.json",
        outdated=TOKENIZER.if_outdated,
    output:
        out=update("results/{tier}/tokenizer.json"),
    log:
        "results/{tier}/logs/tokenizer.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **TOKENIZER.params,
    shell:
        TOKENIZER.command


LABELS = build.stage(
    "labels",
    "daydream.training.data.engine_labels.write_label_shard",
    "labels",
    "engine",
    without=["labels.games", "labels.shard_games"],
    games=corpus.shard,
    keep=True,
)


rule labels:
    """Have the engine label one shard of games, for a rule set whose moves only it knows."""
    input:
        rules="results/{tier}/rules.json",
        corpus="results/{tier}/corpus.parquet",
        outdated=LABELS.if_outdated,
    output:
        out=update("results/{tier}/parts/labels-{start}-{stop}.parquet"),
    log:
        "results/{tier}/logs/labels-{start}-{stop}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(60),
    params:
        **LABELS.params,
    shell:
        LABELS.command


rule keep_model:
    """Copy the tier's model to kept/, because Snakemake deletes the folder before it trains a new one."""
    output:
        temp(touch("results/{tier}/kept/.model-is-kept")),
    log:
        "results/{tier}/logs/keep-model.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        launcher=lambda wildcards, input: LAUNCHER,
        tier_folder=subpath(output[0], ancestor=2),
    shell:
        "{params.launcher} keep_model --keep-model-of {params.tier_folder:q} --log {log:q}"


TRAIN = build.stage(
    "train", "daydream.api.stages.train_tier", "model", "training", uses=model.used_in_training, keep=True
)


rule train:
    """Train. The checkpoints in training/ are no outputs, so a failed job keeps them."""
    input:
        corpus="results/{tier}/corpus.parquet",
        tokenizer="results/{tier}/tokenizer.json",
        rules="results/{tier}/rules.json",
        shards=build.files(model.label_shards),
        start=build.files(model.start_model),
        model_is_kept="results/{tier}/kept/.model-is-kept",
        outdated=TRAIN.if_outdated,
    output:
        out=directory("results/{tier}/model"),
        run=update("results/{tier}/training/run.json"),
    log:
        "results/{tier}/logs/train.log",
    wildcard_constraints:
        tier=model.trained_pattern(build.config),
    conda:
        ENVIRONMENT
    threads: build.setting("resources.threads")
    resources:
        **build.tier_resources(),
    params:
        **TRAIN.params,
    shell:
        TRAIN.command


PRETRAINED = build.stage(
    "pretrained",
    "daydream.api.stages.copy_pretrained",
    "pretrained",
    uses=model.pretrained_identity,
    only=model.is_pretrained,
)


rule pretrained:
    """Copy a finished model in place of training. It runs locally: compute nodes need no network."""
    input:
        model_is_kept="results/{tier}/kept/.model-is-kept",
        outdated=PRETRAINED.if_outdated,
    output:
        out=directory("results/{tier}/model"),
    log:
        "results/{tier}/logs/pretrained.log",
    wildcard_constraints:
        tier=model.pretrained_pattern(build.config),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(10),
    params:
        **PRETRAINED.params,
    shell:
        PRETRAINED.command


ruleorder: pretrained > train
