rule report:
    """Compare the tiers that are built, with those that this command builds."""
    input:
        plan.compared("report"),
    output:
        "results/report.html",
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("report"),
    shell:
        JOB


rule summary:
    """Tabulate the same tiers."""
    input:
        plan.compared("summary"),
    output:
        "results/summary.csv",
    log:
        "results/logs/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("summary"),
    shell:
        JOB


rule plot_grid:
    """Plot a grid's legal rate against model size."""
    input:
        lambda wildcards: plan.files([wildcards.tier], "gate.json", "heldout.json"),
    output:
        "results/{tier}/scaling.svg",
    log:
        "results/{tier}/logs/scaling.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("scaling"),
    shell:
        JOB


# A grid's name is a target: every member, the table and the plot.
for grid in scheduler.grids():

    rule:
        name:
            grid
        input:
            f"results/{grid}/scaling.svg",
            "results/summary.csv",
