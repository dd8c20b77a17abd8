rule report:
    """Compare the tiers that are built, with those that this command builds."""
    input:
        built=planned(compare.REPORT.inputs),
    output:
        out=report("results/report.html", category="Comparisons"),
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections(tiers=compare.folders, members=compare.grid_members, reads=compare.REPORT.reads),
    shell:
        stage("daydream.views.report.write_report")


rule summary:
    """Tabulate the same tiers."""
    input:
        built=planned(compare.SUMMARY.inputs),
    output:
        out=report("results/summary.csv", category="Comparisons"),
    log:
        "results/logs/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections(results="results", tiers=compare.places, reads=compare.SUMMARY.reads),
    shell:
        stage("daydream.views.summary.write_summary")


rule plot_grid:
    """Plot a grid's legal rate against model size."""
    input:
        built=planned(compare.grid_results),
    output:
        out=report("results/{tier}/scaling.svg", category="Grids", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/scaling.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections(results="results", tiers=compare.grid_places),
    shell:
        stage("daydream.views.summary.plot_scaling")
