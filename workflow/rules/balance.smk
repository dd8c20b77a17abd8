# What says how many games there are, what they are compared with or how the book is made changes no shard.
NOT_PLAYED = [
    f"balance.{key}"
    for key in ("preset", "games", "engine_games", "baseline", "book_positions", "book_nodes")
]


rule balance_book:
    """Search the opening deeply, once for all of the engine's games."""
    input:
        rules="results/{tier}/rules.json",
    output:
        out="results/{tier}/balance/book.json",
    log:
        "results/{tier}/logs/balance-book.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(240),
    params:
        settings=sections("balance.book_positions", "balance.book_nodes", "balance.opening_margin", "engine"),
    shell:
        stage("daydream.balance.book.write_book")


rule balance_games:
    """Play one shard of a rule set's games, with the engine or the alpha-beta player."""
    input:
        rules="results/{tier}/rules.json",
        book=planned(balance.book),
        earlier=planned(balance.earlier),
    output:
        out="results/{tier}/balance/{run}-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/balance-{run}-{start}-{stop}.log",
    wildcard_constraints:
        run="main|engine|alphabeta",
    conda:
        ENVIRONMENT
    threads: 4  # more would wait for Python, which takes a quarter of a game's time
    resources:
        mem_mb=2000,
        runtime=minutes(240),
    params:
        settings=sections(
            "engine", balance=balance.run_settings, without=NOT_PLAYED, games=corpus.shard, run="{run}"
        ),
    shell:
        stage("daydream.balance.games.play_shard")


rule balance:
    """Count the games."""
    input:
        rules="results/{tier}/rules.json",
        baseline=planned(balance.baseline_rules),
        shards=planned(balance.shards),
    output:
        out=report("results/{tier}/balance.json", category="Balance", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/balance.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(60),
    params:
        settings=sections("balance", "engine", tier="{tier}"),
    shell:
        stage("daydream.balance.summary.write_balance")


rule balance_page:
    """Compare the rule sets."""
    input:
        built=planned(balance.to_build),
    output:
        out=report("results/balance.html", category="Comparisons"),
    log:
        "results/logs/balance.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections(files=balance.to_show, reads=balance.to_show),
    shell:
        stage("daydream.views.balance.write_balance_page")


rule alphazero:
    """Learn from self-play. The checkpoints are no outputs, so a failed job keeps them."""
    input:
        rules="results/{tier}/rules.json",
    output:
        weights="results/{tier}/alphazero/network.safetensors",
        about="results/{tier}/alphazero/training.json",
    log:
        "results/{tier}/logs/alphazero.log",
    conda:
        ENVIRONMENT
    threads: setting("resources.threads")
    resources:
        mem_mb=setting("resources.memory_mb"),
        runtime=minutes(setting("resources.minutes")),
        gpu=setting("resources.gpus"),
    params:
        settings=sections(
            "alphazero", without=["alphazero.test_games", "alphazero.test_simulations"], tier="{tier}"
        ),
    shell:
        stage("daydream.balance.alphazero.training.train", keep=True)


rule alphazero_strength:
    """Play the network against random moves, its untrained self and the engine."""
    input:
        rules="results/{tier}/rules.json",
        weights="results/{tier}/alphazero/network.safetensors",
        training="results/{tier}/alphazero/training.json",
    output:
        out="results/{tier}/alphazero/strength.json",
    log:
        "results/{tier}/logs/alphazero-strength.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(240),
    params:
        settings=sections("alphazero.test_games", "alphazero.test_simulations", "engine"),
    shell:
        stage("daydream.balance.alphazero.strength.measure_strength")


rule alphazero_corpus:
    """Play one shard of a corpus with the network."""
    input:
        rules="results/{tier}/rules.json",
        weights="results/{tier}/alphazero/network.safetensors",
    output:
        out="results/{tier}/parts/alphazero-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/alphazero-{start}-{stop}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(240),
    params:
        settings=sections(
            "corpus.selfplay",
            "corpus.seed",
            without=["selfplay.shard_games", "selfplay.depth"],
            games=corpus.shard,
        ),
    shell:
        stage("daydream.balance.alphazero.games.corpus_shard")


rule alphazero_balance:
    """Play one shard of a rule set's games with the network."""
    input:
        rules="results/{tier}/rules.json",
        weights="results/{tier}/alphazero/network.safetensors",
        earlier=planned(balance.earlier),
    output:
        out="results/{tier}/alphazero/{run}-{start}-{stop}.parquet",
    log:
        "results/{tier}/logs/alphazero-{run}-{start}-{stop}.log",
    wildcard_constraints:
        run="main|engine|alphabeta",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(240),
    params:
        settings=sections(balance=balance.run_settings, without=NOT_PLAYED, games=corpus.shard),
    shell:
        stage("daydream.balance.alphazero.games.balance_shard")
