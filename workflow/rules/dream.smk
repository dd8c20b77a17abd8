# The page and the sweep set these themselves.
SAMPLING = [
    "harness.temperature",
    "harness.soft_cap",
    "harness.dreaminess",
    "harness.forgetting",
    "harness.games",
]
SWEPT = ["sweep.temperatures", "sweep.soft_caps", "sweep.amounts"]


rule page:
    """Draw games at several levels of forgetting and dreaminess."""
    input:
        model="results/{tier}/model",
        probe_weights=planned(outside.unless_outside("probe.safetensors")),
        probe_report=planned(outside.unless_outside("probe.json")),
    output:
        out=report("results/{tier}/dream.html", category="Dream pages", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/page.log",
    conda:
        ENVIRONMENT
    threads: setting("resources.threads")
    resources:
        mem_mb=2000,
        runtime=minutes(30),
    params:
        settings=sections("page", "harness", "engine", without=SAMPLING, tier="{tier}"),
    shell:
        stage("daydream.views.page.write_page")


rule sweep_cell:
    """Play the games of one temperature and soft cap."""
    input:
        model="results/{tier}/model",
    output:
        out="results/{tier}/sweep/{temperature}_{cap}.parquet",
    log:
        "results/{tier}/logs/sweep-{temperature}_{cap}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(30),
    params:
        settings=sections(
            "sweep",
            "harness",
            "engine",
            without=[*SWEPT, *SAMPLING],
            temperature="{temperature}",
            cap="{cap}",
        ),
    shell:
        stage("daydream.dream.sweep.play_cell")


rule sweep_ways:
    """Play the games of one amount of forgetting, and of as much dreaminess."""
    input:
        model="results/{tier}/model",
    output:
        out="results/{tier}/sweep/ways-{amount}.parquet",
    log:
        "results/{tier}/logs/sweep-ways-{amount}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(30),
    params:
        settings=sections("sweep", "harness", "engine", without=[*SWEPT, *SAMPLING], amount="{amount}"),
    shell:
        stage("daydream.dream.sweep.play_ways")


rule sweep:
    """Gather the cells and plot them."""
    input:
        cells=planned(dream.cells),
        ways=planned(dream.ways),
    output:
        table="results/{tier}/sweep.parquet",
        ways_table="results/{tier}/ways.parquet",
        plot=report("results/{tier}/sweep.png", category="Sweeps", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/sweep.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections(),
    shell:
        stage("daydream.views.plots.write_sweep")
