# The balance lab, and the AlphaZero that can play its games. docs/balance.md and docs/alphazero.md describe them.
# `balance` and `corpus` are modules of daydream.pipeline.plans, which work out the rules' inputs and settings.

# A shard of games is not played again when one of these settings changes. They say how many games there are, what
# the games are compared with, or how the book is made. A changed book reaches a shard as a changed input.
IGNORED_BY_SHARDS = [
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
    """Make the engine's opening book, by one deep search that serves all of its games."""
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
    "daydream.balance.ladder.write_balance_shard",
    "engine",
    balance=balance.run_settings,
    without=IGNORED_BY_SHARDS,
    games=corpus.shard,
    run="{run}",
)


rule balance_games:
    """Play one shard of a rule set's games, with the engine or the alpha-beta player."""
    input:
        rules="results/{tier}/rules.json",
        book=build.files(balance.opening_book),
        earlier=build.files(balance.earlier_shards),
        outdated=BALANCE_GAMES.if_outdated,
    output:
        out=update("results/{tier}/balance/{run}-{start}-{stop}.parquet"),
    log:
        "results/{tier}/logs/balance-{run}-{start}-{stop}.log",
    wildcard_constraints:
        run="main|engine|alphabeta",
    conda:
        ENVIRONMENT
    threads: 4  # A quarter of a game's time is spent in Python, so more threads would only wait for it.
    resources:
        mem_mb=2000,
        runtime=minutes(240),
    params:
        **BALANCE_GAMES.params,
    shell:
        BALANCE_GAMES.command


BALANCE = build.stage("balance", "daydream.balance.summary.write_balance", "balance", "engine", tier="{tier}")


rule balance:
    """Count a tier's games, and say whether its rule set is fair."""
    input:
        rules="results/{tier}/rules.json",
        baseline=build.files(balance.baseline_rules),
        shards=build.files(balance.all_shards),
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
    files=balance.results_to_show,
    outdated=balance.outdated_tiers,
    reads=balance.results_to_show,
)


rule balance_page:
    """Make the page that shows the rule sets side by side."""
    input:
        built=build.files(balance.results_to_build),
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
    "daydream.balance.alphazero.training.train_alphazero",
    "alphazero",
    without=["alphazero.test_games", "alphazero.test_simulations"],
    tier="{tier}",
    keep=True,
)


rule alphazero:
    """Train a network by self-play. Its checkpoints are not outputs, so a job that fails keeps them."""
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
    "daydream.balance.alphazero.game_shards.write_alphazero_corpus_shard",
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
    "daydream.balance.alphazero.game_shards.write_alphazero_balance_shard",
    balance=balance.run_settings,
    without=IGNORED_BY_SHARDS,
    games=corpus.shard,
)


rule alphazero_balance:
    """Play one shard of a rule set's games with the network."""
    input:
        rules="results/{tier}/rules.json",
        weights="results/{tier}/alphazero/network.safetensors",
        earlier=build.files(balance.earlier_shards),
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
