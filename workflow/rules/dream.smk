rule probe:
    """Fit a linear probe for the board that the model believes in."""
    input:
        "results/{tier}/model",
        "results/{tier}/corpus.parquet",
        "results/{tier}/attempts.parquet",
        "results/{tier}/games.parquet",
    output:
        "results/{tier}/probe.safetensors",
        "results/{tier}/probe.json",
    log:
        "results/{tier}/logs/probe.log",
    conda:
        ENVIRONMENT
    threads: scheduler.threads
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        job=plan.job("probe"),
    shell:
        JOB


rule page:
    """Draw games at several levels of dreaminess."""
    input:
        "results/{tier}/model",
        "results/{tier}/probe.safetensors",
        "results/{tier}/probe.json",
    output:
        "results/{tier}/dream.html",
    log:
        "results/{tier}/logs/page.log",
    conda:
        ENVIRONMENT
    threads: scheduler.threads
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        job=plan.job("page"),
    shell:
        JOB


rule sweep_cell:
    """Play the games of one temperature and soft cap."""
    input:
        "results/{tier}/model",
    output:
        "results/{tier}/sweep/{temperature}_{cap}.parquet",
    log:
        "results/{tier}/logs/sweep-{temperature}_{cap}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        job=plan.job("sweep_cell"),
    shell:
        JOB


rule sweep:
    """Gather the cells and plot them."""
    input:
        plan.cells,
    output:
        "results/{tier}/sweep.parquet",
        "results/{tier}/sweep.png",
    log:
        "results/{tier}/logs/sweep.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("sweep"),
    shell:
        JOB
