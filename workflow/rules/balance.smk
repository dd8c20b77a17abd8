from daydream.pipeline.stages import balance as lab


rule balance_games:
    """Play one shard of a rule set's games, with the alpha-beta player or the engine."""
    input:
        "results/{tier}/rules.json",
    output:
        "results/{tier}/balance/{run}-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/balance-{run}-{start}-{stop}.log",
    wildcard_constraints:
        run="(main|engine)-(low|high)",
        start=r"\d+",
        stop=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=240,
    params:
        job=plan.job("balance_games"),
    shell:
        JOB


rule balance:
    """Count the games."""
    input:
        lambda wildcards: lab.inputs(plan, wildcards.tier),
    output:
        "results/{tier}/balance.json",
    log:
        "results/{tier}/logs/balance.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        job=plan.job("balance"),
    shell:
        JOB


rule balance_page:
    """Compare the rule sets."""
    input:
        lambda wildcards: lab.page_inputs(plan),
    output:
        "results/balance.html",
    log:
        "results/logs/balance.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=plan.job("balance_page"),
    shell:
        JOB


rule alphazero:
    """Learn from self-play. The checkpoints are no outputs, so a failed job keeps them."""
    input:
        "results/{tier}/rules.json",
    output:
        "results/{tier}/alphazero/network.safetensors",
        "results/{tier}/alphazero/training.json",
    log:
        "results/{tier}/logs/alphazero.log",
    conda:
        ENVIRONMENT
    threads: scheduler.threads
    resources:
        mem_mb=lambda wildcards: plan.tier(wildcards).resources.memory_mb,
        runtime=lambda wildcards: plan.tier(wildcards).resources.minutes,
        gpu=lambda wildcards: plan.tier(wildcards).resources.gpus,
    params:
        job=plan.job("alphazero"),
    shell:
        JOB


rule alphazero_strength:
    """Play the network against random moves, its untrained self and the engine."""
    input:
        "results/{tier}/rules.json",
        "results/{tier}/alphazero/network.safetensors",
        "results/{tier}/alphazero/training.json",
    output:
        "results/{tier}/alphazero/strength.json",
    log:
        "results/{tier}/logs/alphazero-strength.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=240,
    params:
        job=plan.job("alphazero_strength"),
    shell:
        JOB


rule alphazero_corpus:
    """Play one shard of a corpus with the network."""
    input:
        "results/{tier}/rules.json",
        "results/{tier}/alphazero/network.safetensors",
    output:
        "results/{tier}/parts/alphazero-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/alphazero-{start}-{stop}.log",
    wildcard_constraints:
        start=r"\d+",
        stop=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=240,
    params:
        job=plan.job("alphazero_corpus"),
    shell:
        JOB


rule alphazero_balance:
    """Play one shard of a rule set's games with the network."""
    input:
        "results/{tier}/rules.json",
        "results/{tier}/alphazero/network.safetensors",
    output:
        "results/{tier}/alphazero/{run}-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/alphazero-{run}-{start}-{stop}.log",
    wildcard_constraints:
        run="(main|engine)-(low|high)",
        start=r"\d+",
        stop=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=240,
    params:
        job=plan.job("alphazero_balance"),
    shell:
        JOB
