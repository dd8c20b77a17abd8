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


rule train:
    """Train. The checkpoints in training/ are no outputs, so a failed job keeps them."""
    input:
        corpus="results/{tier}/corpus.parquet",
        tokenizer="results/{tier}/tokenizer.json",
        rules="results/{tier}/rules.json",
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
