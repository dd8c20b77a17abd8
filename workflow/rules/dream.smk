# The page and the sweep choose these settings themselves, so the harness's values make no difference to them.
SAMPLING = [
    "harness.temperature",
    "harness.soft_cap",
    "harness.dreaminess",
    "harness.forgetting",
    "harness.games",
]
SWEPT = ["sweep.temperatures", "sweep.soft_caps", "sweep.amounts"]


PAGE = build.stage(
    "page",
    "daydream.reports.pages.dream.write_page",
    "page",
    "harness",
    "engine",
    without=SAMPLING,
    tier="{tier}",
)


rule page:
    """Draw games at several levels of forgetting and dreaminess."""
    input:
        model="results/{tier}/model",
        probe_weights=build.files(outside.unless_outside("probe.safetensors")),
        probe_report=build.files(outside.unless_outside("probe.json")),
        outdated=PAGE.if_outdated,
    output:
        out=report(update("results/{tier}/dream.html"), category="Dream pages", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/page.log",
    conda:
        ENVIRONMENT
    threads: build.setting("resources.threads")
    resources:
        **build.tier_resources(mem_mb=2000, runtime=30),
    params:
        **PAGE.params,
    shell:
        PAGE.command


SWEEP_CELL = build.stage(
    "sweep_cell",
    "daydream.evaluation.sweep.play_cell",
    "sweep",
    "harness",
    "engine",
    without=[*SWEPT, *SAMPLING],
    temperature="{temperature}",
    cap="{cap}",
)


rule sweep_cell:
    """Play the games of one temperature and soft cap."""
    input:
        model="results/{tier}/model",
        outdated=SWEEP_CELL.if_outdated,
    output:
        out=update("results/{tier}/sweep/{temperature}_{cap}.parquet"),
    log:
        "results/{tier}/logs/sweep-{temperature}_{cap}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(30),
    params:
        **SWEEP_CELL.params,
    shell:
        SWEEP_CELL.command


SWEEP_WAYS = build.stage(
    "sweep_ways",
    "daydream.evaluation.sweep.play_dream_modes",
    "sweep",
    "harness",
    "engine",
    without=[*SWEPT, *SAMPLING],
    amount="{amount}",
)


rule sweep_ways:
    """Play the games of one amount of forgetting, and of as much dreaminess."""
    input:
        model="results/{tier}/model",
        outdated=SWEEP_WAYS.if_outdated,
    output:
        out=update("results/{tier}/sweep/ways-{amount}.parquet"),
    log:
        "results/{tier}/logs/sweep-ways-{amount}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(30),
    params:
        **SWEEP_WAYS.params,
    shell:
        SWEEP_WAYS.command


SWEEP = build.stage("sweep", "daydream.reports.plots.sweep.write_sweep")


rule sweep:
    """Gather the cells and plot them."""
    input:
        cells=build.files(dream.sweep_cells),
        ways=build.files(dream.sweep_amounts),
        outdated=SWEEP.if_outdated,
    output:
        table=update("results/{tier}/sweep.parquet"),
        ways_table=update("results/{tier}/ways.parquet"),
        plot=report(update("results/{tier}/sweep.png"), category="Sweeps", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/sweep.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **SWEEP.params,
    shell:
        SWEEP.command
