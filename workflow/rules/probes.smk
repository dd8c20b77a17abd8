rule probe:
    """Fit a linear probe for the board that the model believes in."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
        attempts="results/{tier}/attempts.parquet",
        games="results/{tier}/games.parquet",
    output:
        weights_out="results/{tier}/probe.safetensors",
        report_out=report("results/{tier}/probe.json", category="Probes", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/probe.log",
    conda:
        ENVIRONMENT
    threads: setting("resources.threads")
    resources:
        mem_mb=4000,
        runtime=minutes(30),
    params:
        settings=sections("probe"),
    shell:
        stage("daydream.dream.probe.fit_probe")


rule measure_edits:
    """Change the board inside the model, and see whether its moves follow."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
    output:
        out=report("results/{tier}/edits.json", category="Edits", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/edits.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        settings=sections("edits", "probe"),
    shell:
        stage("daydream.dream.edits.measure_edits")


rule measure_checkpoints:
    """Measure the legal rate and the probe at each checkpoint that was kept."""
    input:
        model="results/{tier}/model",
        corpus="results/{tier}/corpus.parquet",
    output:
        out=report("results/{tier}/checkpoints.json", category="Checkpoints", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/checkpoints.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(60),
    params:
        settings=sections("probe"),
    shell:
        stage("daydream.dream.growth.measure_checkpoints")


rule emergence_plot:
    """Plot the board by layer, by step and under edits, for a tier or for the members of a grid."""
    input:
        built=planned(compare.studies),
    output:
        out=report("results/{tier}/emergence.png", category="Emergence", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/emergence.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections(tiers=compare.member_folders),
    shell:
        stage("daydream.views.emergence.write_plot")
