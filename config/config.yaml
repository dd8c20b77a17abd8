# Every setting and its default is in config/README.md.

default_tiers: [micro, regular, grand]

tiers:
  micro:
    rules: gardner
    corpus: {source: selfplay, games: 4135}
    gate: {legal_move_rate: 0.94}

  regular:
    rules: chess
    corpus:
      source: lichess
      games: 15000
      filter: {min_elo: 1400, max_elo: 1800, min_plies: 10, abandoned: false}
    gate: {legal_move_rate: 0.85}

  grand:
    rules: grand-12x10
    corpus: {source: selfplay, games: 2101, selfplay: {shard_games: 176}}
    gate: {legal_move_rate: 0.85}

  # Standard chess with no network.
  regular-selfplay:
    extends: regular
    corpus: {source: selfplay, games: 4000}

  # The nine variants of the AlphaZero balance study. Their baseline is classical chess.
  classical: {extends: regular-selfplay}
  no-castling: {extends: classical, rules: no-castling}
  no-castling-10: {extends: classical, rules: no-castling-10}
  pawn-one-square: {extends: classical, rules: pawn-one-square}
  stalemate-win: {extends: classical, rules: stalemate-win}
  torpedo: {extends: classical, rules: torpedo}
  semi-torpedo: {extends: classical, rules: semi-torpedo}
  pawn-back: {extends: classical, rules: pawn-back}
  pawn-sideways: {extends: classical, rules: pawn-sideways}
  self-capture: {extends: classical, rules: self-capture}

  # The recipe of the reference system, Romello Goodman's Daydream. A batch is 64 or 48 windows of the context.
  micro-reference:
    rules: gardner
    tokenizer: character
    corpus: {source: {tier: micro}}
    model:
      layers: [attention, attention, attention, attention]
      width: 128
      heads: 4
      mlp_ratio: 4
      context: 128
    training:
      steps: 2500
      batch: 8192
      micro_batches: 8
      optimizer: adamw
      learning_rate: 3.0e-4
      schedule: cosine
      warmup: 100
      weight_decay: 0.1
      dropout: 0.1
      legal_sets: 0
      legal_mass: 0
      boards: 0
      rollouts: 0
      sparring: 0
    gate: {legal_move_rate: 0.3}

  regular-reference:
    extends: micro-reference
    rules: chess
    corpus: {source: {tier: regular}}
    model:
      layers: [attention, attention, attention, attention, attention, attention]
      width: 192
      heads: 6
      context: 256
    training: {steps: 3000, batch: 16384, micro_batches: 16, checkpoint_every: 50}

  grand-reference:
    extends: regular-reference
    rules: grand-12x10
    corpus: {source: {tier: grand}}
    model: {width: 256, heads: 8, context: 512}
    training: {batch: 24576, micro_batches: 24}
