PANEL = build.stage("panel", "daydream.evaluation.panel.run.write_panel", "engine", tier="{tier}")


rule panel:
    """Ask for one move in each of a hundred fixed positions."""
    input:
        model="results/{tier}/model",
        outdated=PANEL.if_outdated,
    output:
        out=report(update("results/{tier}/panel.json"), category="Panels", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/panel.log",
    conda:
        ENVIRONMENT
    resources:
        **build.tier_resources(mem_mb=4000, runtime=60),
    params:
        **PANEL.params,
    shell:
        PANEL.command


RETRIES = build.stage("retries", "daydream.evaluation.panel.retries.write_retries", "engine", tier="{tier}")


rule retries:
    """Retry the panel's illegal answers, with and without the reason."""
    input:
        model="results/{tier}/model",
        panel="results/{tier}/panel.json",
        outdated=RETRIES.if_outdated,
    output:
        out=report(update("results/{tier}/retries.json"), category="Retries", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/retries.log",
    conda:
        ENVIRONMENT
    resources:
        **build.tier_resources(mem_mb=4000, runtime=60),
    params:
        **RETRIES.params,
    shell:
        RETRIES.command


CHANGED_RULES = build.stage(
    "changed_rules", "daydream.evaluation.panel.changed_rules.write_changed_rules", "engine", tier="{tier}"
)


rule changed_rules:
    """Ask for moves where the rule set and chess disagree."""
    input:
        model="results/{tier}/model",
        outdated=CHANGED_RULES.if_outdated,
    output:
        out=report(
            update("results/{tier}/changed_rules.json"), category="Changed rules", labels={"tier": "{tier}"}
        ),
    log:
        "results/{tier}/logs/changed-rules.log",
    conda:
        ENVIRONMENT
    resources:
        **build.tier_resources(mem_mb=4000, runtime=60),
    params:
        **CHANGED_RULES.params,
    shell:
        CHANGED_RULES.command
