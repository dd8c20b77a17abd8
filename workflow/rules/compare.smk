REPORT = build.stage(
    "report",
    "daydream.reports.pages.report.write_report",
    tiers=compare.folders,
    members=compare.grid_members,
    outdated=compare.REPORT.outdated,
    reads=compare.REPORT.reads,
)


rule report:
    """Compare the tiers that are built, with those that this command builds."""
    input:
        built=build.files(compare.REPORT.inputs),
        outdated=REPORT.if_outdated,
    output:
        out=report(update("results/report.html"), category="Comparisons"),
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **REPORT.params,
    shell:
        REPORT.command


SUMMARY = build.stage(
    "summary",
    "daydream.reports.summary.write_summary",
    results=compare.results_folder,
    tiers=compare.shown_tiers,
    outdated=compare.SUMMARY.outdated,
    reads=compare.SUMMARY.reads,
)


rule summary:
    """Write a table of the tiers that the report compares."""
    input:
        built=build.files(compare.SUMMARY.inputs),
        outdated=SUMMARY.if_outdated,
    output:
        out=report(update("results/summary.csv"), category="Comparisons"),
    log:
        "results/logs/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **SUMMARY.params,
    shell:
        SUMMARY.command


PLOT_GRID = build.stage(
    "plot_grid",
    "daydream.reports.plots.grid.write_plot",
    results=compare.results_folder,
    tiers=compare.grid_tiers,
)


rule plot_grid:
    """Plot a grid's legal rate against the settings that it varies."""
    input:
        built=build.files(compare.grid_results),
        outdated=PLOT_GRID.if_outdated,
    output:
        out=report(update("results/{tier}/scaling.svg"), category="Grids", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/scaling.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **PLOT_GRID.params,
    shell:
        PLOT_GRID.command
