# What says how many games there are, what they are compared with or how the book is made changes no shard.
NOT_PLAYED = [
    f"balance.{key}"
    for key in ("preset", "games", "engine_games", "baseline", "book_positions", "book_nodes")
]


BALANCE_BOOK = build.stage(
    "balance_book",
    "daydream.balance.book.write_book",
    "balance.book_positions",
    "balance.book_nodes",
    "balance.opening_margin",
    "engine",
)


rule balance_book:
    """Search the opening deeply, once for all of the engine's games."""
    input:
        rules="results/{tier}/rules.json",
        outdated=BALANCE_BOOK.if_outdated,
    output:
        out=update("results/{tier}/balance/book.json"),
    log:
        "results/{tier}/logs/balance-book.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(240),
    params:
        **BALANCE_BOOK.params,
    shell:
        BALANCE_BOOK.command


BALANCE_GAMES = build.stage(
    "balance_games",
    "daydream.balance.games.play_shard",
    "engine",
    balance=balance.run_settings,
    without=NOT_PLAYED,
    games=corpus.shard,
    run="{run}",
)


rule balance_games:
    """Play one shard of a rule set's games, with the engine or the alpha-beta player."""
    input:
        rules="results/{tier}/rules.json",
        book=build.files(balance.book),
        earlier=build.files(balance.earlier),
        outdated=BALANCE_GAMES.if_outdated,
    output:
        out=update("results/{tier}/balance/{run}-{start}-{stop}.parquet"),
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
        **BALANCE_GAMES.params,
    shell:
        BALANCE_GAMES.command


BALANCE = build.stage("balance", "daydream.balance.summary.write_balance", "balance", "engine", tier="{tier}")


rule balance:
    """Count the games."""
    input:
        rules="results/{tier}/rules.json",
        baseline=build.files(balance.baseline_rules),
        shards=build.files(balance.shards),
        outdated=BALANCE.if_outdated,
    output:
        out=report(update("results/{tier}/balance.json"), category="Balance", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/balance.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=minutes(60),
    params:
        **BALANCE.params,
    shell:
        BALANCE.command


BALANCE_PAGE = build.stage(
    "balance_page",
    "daydream.reports.pages.balance.write_balance_page",
    files=balance.to_show,
    outdated=balance.outdated,
    reads=balance.to_show,
)


rule balance_page:
    """Compare the rule sets."""
    input:
        built=build.files(balance.to_build),
        outdated=BALANCE_PAGE.if_outdated,
    output:
        out=report(update("results/balance.html"), category="Comparisons"),
    log:
        "results/logs/balance.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **BALANCE_PAGE.params,
    shell:
        BALANCE_PAGE.command


ALPHAZERO = build.stage(
    "alphazero",
    "daydream.balance.alphazero.training.train",
    "alphazero",
    without=["alphazero.test_games", "alphazero.test_simulations"],
    tier="{tier}",
    keep=True,
)


rule alphazero:
    """Learn from self-play. The checkpoints are no outputs, so a failed job keeps them."""
    input:
        rules="results/{tier}/rules.json",
        outdated=ALPHAZERO.if_outdated,
    output:
        weights=update("results/{tier}/alphazero/network.safetensors"),
        about=update("results/{tier}/alphazero/training.json"),
    log:
        "results/{tier}/logs/alphazero.log",
    conda:
        ENVIRONMENT
    threads: build.setting("resources.threads")
    resources:
        **build.tier_resources(),
    params:
        **ALPHAZERO.params,
    shell:
        ALPHAZERO.command


ALPHAZERO_STRENGTH = build.stage(
    "alphazero_strength",
    "daydream.balance.alphazero.strength.measure_strength",
    "alphazero.test_games",
    "alphazero.test_simulations",
    "engine",
)


rule alphazero_strength:
    """Play the network against random moves, its untrained self and the engine."""
    input:
        rules="results/{tier}/rules.json",
        weights="results/{tier}/alphazero/network.safetensors",
        training="results/{tier}/alphazero/training.json",
        outdated=ALPHAZERO_STRENGTH.if_outdated,
    output:
        out=update("results/{tier}/alphazero/strength.json"),
    log:
        "results/{tier}/logs/alphazero-strength.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(240),
    params:
        **ALPHAZERO_STRENGTH.params,
    shell:
        ALPHAZERO_STRENGTH.command


ALPHAZERO_CORPUS = build.stage(
    "alphazero_corpus",
    "daydream.balance.alphazero.games.corpus_shard",
    "corpus.selfplay",
    "corpus.seed",
    without=["selfplay.shard_games", "selfplay.depth"],
    games=corpus.shard,
    keep=True,
)


rule alphazero_corpus:
    """Play one shard of a corpus with the network."""
    input:
        rules="results/{tier}/rules.json",
        weights="results/{tier}/alphazero/network.safetensors",
        outdated=ALPHAZERO_CORPUS.if_outdated,
    output:
        out=update("results/{tier}/parts/alphazero-{start}-{stop}.parquet"),
    log:
        "results/{tier}/logs/alphazero-{start}-{stop}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=minutes(240),
    params:
        **ALPHAZERO_CORPUS.params,
    shell:
        ALPHAZERO_CORPUS.command


ALPHAZERO_BALANCE = build.stage(
    "alphazero_balance",
    "daydream.balance.alphazero.games.balance_shard",
    balance=balance.run_settings,
    without=NOT_PLAYED,
    games=corpus.shard,
)


rule alphazero_balance:
    """Play one shard of a rule set's games with the network."""
    input:
        rules="results/{tier}/rules.json",
        weights="results/{tier}/alphazero/network.safetensors",
        earlier=build.files(balance.earlier),
        outdated=ALPHAZERO_BALANCE.if_outdated,
    output:
        out=update("results/{tier}/alphazero/{run}-{start}-{stop}.parquet"),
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
        **ALPHAZERO_BALANCE.params,
    shell:
        ALPHAZERO_BALANCE.command
