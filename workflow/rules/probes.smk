PROBE = build.stage("probe", "daydream.probes.probing.fit_probe", "probe")


rule probe:
    """Fit a linear probe for the board that the model believes in."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
        attempts="results/{tier}/attempts.parquet",
        games="results/{tier}/games.parquet",
        outdated=PROBE.if_outdated,
    output:
        weights_out=update("results/{tier}/probe.safetensors"),
        report_out=report(update("results/{tier}/probe.json"), category="Probes", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/probe.log",
    conda:
        ENVIRONMENT
    threads: build.setting("resources.threads")
    resources:
        mem_mb=4000,
        runtime=minutes(30),
    params:
        **PROBE.params,
    shell:
        PROBE.command


MEASURE_EDITS = build.stage("measure_edits", "daydream.probes.edits.measure_edits", "edits", "probe")


rule measure_edits:
    """Change the board inside the model, and see whether its moves follow."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
        outdated=MEASURE_EDITS.if_outdated,
    output:
        out=report(update("results/{tier}/edits.json"), category="Edits", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/edits.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        **MEASURE_EDITS.params,
    shell:
        MEASURE_EDITS.command


MEASURE_CHECKPOINTS = build.stage(
    "measure_checkpoints", "daydream.probes.checkpoint_curve.measure_checkpoints", "probe"
)


rule measure_checkpoints:
    """Measure the legal rate and the probe at each checkpoint that was kept."""
    input:
        model=build.files(outside.own_model),
        corpus="results/{tier}/corpus.parquet",
        outdated=MEASURE_CHECKPOINTS.if_outdated,
    output:
        out=report(
            update("results/{tier}/checkpoints.json"), category="Checkpoints", labels={"tier": "{tier}"}
        ),
    log:
        "results/{tier}/logs/checkpoints.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        **MEASURE_CHECKPOINTS.params,
    shell:
        MEASURE_CHECKPOINTS.command


EMERGENCE_PLOT = build.stage(
    "emergence_plot", "daydream.reports.plots.emergence.write_plot", tiers=compare.member_folders
)


rule emergence_plot:
    """Plot the board by layer, by step and under edits, for a tier or for the members of a grid."""
    input:
        built=build.files(compare.probe_results),
        outdated=EMERGENCE_PLOT.if_outdated,
    output:
        out=report(update("results/{tier}/emergence.png"), category="Emergence", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/emergence.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **EMERGENCE_PLOT.params,
    shell:
        EMERGENCE_PLOT.command


COMPUTE_PLOT = build.stage(
    "compute_plot", "daydream.reports.plots.compute.write_plot", tiers=compare.member_folders
)


rule compute_plot:
    """Plot the illegal rate against training compute, for a tier or for the members of a grid."""
    input:
        built=build.files(compare.compute_results),
        outdated=COMPUTE_PLOT.if_outdated,
    output:
        out=report(update("results/{tier}/compute.png"), category="Compute", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/compute.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **COMPUTE_PLOT.params,
    shell:
        COMPUTE_PLOT.command
