# Every setting and its default is in config/README.md.

default_tiers: [micro, regular, grand]

tiers:
  # Board models: given only moves, and taught legal moves and boards too.
  micro:
    rules: gardner
    corpus: {source: selfplay, games: 4135}
    model: {context: 96}
    training: {steps: 2400, focus: 0.3, rollouts: 0, sparring: 0.6, chases: 0.3}
    gate: {legal_move_rate: 0.997}

  regular:
    rules: chess
    corpus:
      source: lichess
      games: 15000
      filter: {min_elo: 1400, max_elo: 1800, min_plies: 10, abandoned: false}
    training: &regular-training {focus: 0.3, drills: 0.25, chases: 0.3, keep_checkpoints: 9}
    gate: {legal_move_rate: 0.993}

  grand:
    rules: grand-12x10
    corpus: {source: selfplay, games: 2101, selfplay: {shard_games: 176}}
    model: {context: 200}
    training: {steps: 2800, batch: 1024, focus: 0.2, rollouts: 0, sparring: 0.7, drills: 0.25, chases: 0.5}
    gate: {legal_move_rate: 0.99}

  # Next-move models: the board models' network, taught only the next move, in corpus and generated games.
  micro-nextmove:
    rules: gardner
    family: nextmove
    corpus: {source: {tier: micro}}
    model: {context: 96}
    training: {steps: 3600, batch: 768, focus: 0.7, checkpoint_every: 1200, keep_checkpoints: 9}
    gate: {legal_move_rate: 0.995}

  regular-nextmove:
    extends: micro-nextmove
    rules: chess
    corpus: {source: {tier: regular}}
    model: {context: 160}
    training: &regular-nextmove-training
      {steps: 4800, batch: 960, focus: 0.5, drills: 0.15, checkpoint_every: 1200, keep_checkpoints: 9}
    gate: {legal_move_rate: 0.99}

  grand-nextmove:
    extends: micro-nextmove
    rules: grand-12x10
    corpus: {source: {tier: grand}}
    model: {context: 200}
    training: {steps: 5200, batch: 960, focus: 0.35, drills: 0.3}
    gate: {legal_move_rate: 0.985}

  # Plain GPTs: attention alone, and the next token alone, on corpus games and generated ones.
  micro-gpt:
    rules: gardner
    family: gpt
    corpus: {source: {tier: micro}}
    model: {context: 96}
    training: {steps: 2000, keep_checkpoints: 7}
    gate: {legal_move_rate: 0.73}

  regular-gpt:
    extends: micro-gpt
    rules: chess
    corpus: {source: {tier: regular}}
    model: {context: 128}
    training: {sparring: 0.7}
    gate: {legal_move_rate: 0.56}  # about 3.5 points under its measured rate, as for the other two GPTs

  grand-gpt:
    extends: micro-gpt
    rules: grand-12x10
    corpus: {source: {tier: grand}}
    model: {context: 160}
    training: {steps: 2400, sparring: 0.9}
    gate: {legal_move_rate: 0.53}

  # A first look: `make demo`.
  demo:
    extends: micro
    corpus: {games: 500, selfplay: {shard_games: 250}}
    training: {steps: 400, batch: 768}
    harness: {games: 40}
    gate: {legal_move_rate: 0.75}
    page: {games: 2}
    probe: {positions: 4000}

  # Standard chess from self-play games, which needs no download.
  regular-selfplay:
    extends: regular
    corpus: {source: selfplay, games: 4000}
    training: {keep_checkpoints: 0}
    gate: {legal_move_rate: 0.85}

  # For one GPU and 16 CPUs, aimed at 99.99% legal. Each CPU makes micro-batches of its own, ahead of need.
  grand-gpu:
    extends: grand
    corpus: {games: 20000}
    model: {width: 128, memory: 16, sight_blocks: 2, sight_width: 96, context: 256}
    training:
      steps: 20000
      batch: 16384
      micro_batches: 4
      focus: 0.125
      warmup: 200
      sparring: 0.8
      device: cuda
    gate: {legal_move_rate: 0.999}
    resources: {threads: 16, gpus: 1, memory_mb: 32000, minutes: 240}

  # Experiments. Each name is a target: `snakemake scaling`.
  scaling:
    extends: micro
    corpus: {source: {tier: micro}}
    training: {steps: 200, batch: 1024}
    gate: {legal_move_rate: 0.7}
    resources: {threads: 1}
    grid:
      model.width: [32, 64, 128]
      training.seed: [1, 2, 3]

  # Every ingredient, and all but one.
  ablation:
    extends: scaling
    training: {steps: 400, batch: 768, micro_batches: 1, rollouts: 0.05}
    harness: {games: 100}
    gate: {legal_move_rate: 0.4}
    grid:
      without:
        nothing:
        sight: {model: {sight_blocks: 0}}
        recurrence: {model: {layers: [attention, attention]}}
        legal-sets: {training: {legal_sets: 0}}
        legal-mass: {training: {legal_mass: 0}}
        boards: {training: {boards: 0}}
        rollouts: {training: {rollouts: 0, sparring: 0.65}}
        sparring: {training: {rollouts: 0.65, sparring: 0}}
        fresh-games: {training: {rollouts: 0, sparring: 0}}
      training.seed: [1, 2, 3]

  # One network on each board, trained for the same number of FLOPs.
  equal-compute:
    training: {batch: 1024, checkpoint_every: 1000}
    harness: {games: 100}
    resources: {threads: 1}
    grid:
      board:
        micro: {rules: gardner, corpus: {source: {tier: micro}}, training: {steps: 1003}}
        regular: {rules: chess, corpus: {source: {tier: regular}}, training: {steps: 425}}
        grand: {rules: grand-12x10, corpus: {source: {tier: grand}}, training: {steps: 233}}

  # The three kinds of model on Regular, at full size, with three seeds each. Seed 1 is the shipped model.
  kinds:
    rules: chess
    corpus: {source: {tier: regular}}
    gate: {legal_move_rate: 0.5}
    resources: {threads: 1}
    grid:
      kind:
        board: {training: *regular-training}
        nextmove: {family: nextmove, training: *regular-nextmove-training}
        gpt: {family: gpt, model: {context: 128}, training: {steps: 2000, sparring: 0.7, keep_checkpoints: 7}}
      training.seed: [1, 2, 3]

  # A next-move model in a short run, with more and more of what is built in taken away, down to a GPT.
  built-in:
    extends: regular-nextmove
    training: {steps: 1500, batch: 480, micro_batches: 1, checkpoint_every: 1500, keep_checkpoints: 0}
    gate: {legal_move_rate: 0.4}
    resources: {threads: 1}
    grid:
      without:
        nothing:
        shared-gates: {model: {shared_gates: false}}
        sight: {model: {shared_gates: false, sight_blocks: 0}}
        slots: {model: {shared_gates: false, sight_blocks: 0, layers: [attention, attention]}}
        everything: {family: gpt, training: {batch: 960, micro_batches: 1, sparring: 0.78, chases: 0.5}}
      training.seed: [1, 2, 3]

  # The three GPTs, with three seeds each: does a board emerge?
  emergence:
    extends: micro-gpt
    gate: {legal_move_rate: 0.5}
    resources: {threads: 1}
    grid:
      board:
        micro:
        regular: {rules: chess, corpus: {source: {tier: regular}}, model: {context: 128}, training: {sparring: 0.7}}
        grand:
          rules: grand-12x10
          corpus: {source: {tier: grand}}
          model: {context: 160}
          training: {steps: 2400, sparring: 0.9}
      training.seed: [1, 2, 3]

  # Regular's network, in a short run, on pieces that chess lacks.
  invented-pieces:
    extends: regular-selfplay
    corpus: {games: 350}
    training: {steps: 900, batch: 768, micro_batches: 1, drills: 0, checkpoint_every: 1000}
    gate: {legal_move_rate: 0.97}
    resources: {threads: 1}
    grid:
      piece:
        zebra: {rules: with-zebra}
        camel: {rules: with-camel}
        nightrider: {rules: with-nightrider}

  # Regular's network on five of the engine's own variants.
  engine-variants:
    extends: regular-selfplay
    corpus: {games: 1000, selfplay: {depth: 4}}
    training: {steps: 1500, batch: 1024, micro_batches: 1, drills: 0, checkpoint_every: 1500}
    labels: {games: 5000}
    gate: {legal_move_rate: 0.8}
    resources: {threads: 1}
    grid:
      variant:
        hill: {rules: kingofthehill, gate: {legal_move_rate: 0.97}}
        three-check: {rules: 3check, gate: {legal_move_rate: 0.97}}
        atomic: {rules: atomic}
        antichess: {rules: antichess}
        horde: {rules: horde}

  # A next-move model on a rule set that only the engine plays.
  atomic-nextmove:
    family: nextmove
    rules: atomic
    corpus: {source: {tier: engine-variants-atomic}}
    training: {steps: 2400, checkpoint_every: 800}
    labels: {games: 15000}  # With 5,000 games, it overfits.
    gate: {legal_move_rate: 0.8}

  # The nine variants of the AlphaZero balance study. Their baseline is classical chess, which is played
  # until the first move's edge can be seen.
  classical: {extends: regular-selfplay, balance: {baseline: classical, precision: 0.015, games: 4000}}
  no-castling: {extends: classical, rules: no-castling, balance: &roughly {precision: 0.035, games: 1000}}
  no-castling-10: {extends: classical, rules: no-castling-10, balance: *roughly}
  pawn-one-square: {extends: classical, rules: pawn-one-square, balance: *roughly}
  stalemate-win: {extends: classical, rules: stalemate-win, balance: *roughly}
  torpedo: {extends: classical, rules: torpedo, balance: *roughly}
  semi-torpedo: {extends: classical, rules: semi-torpedo, balance: *roughly}
  pawn-back: {extends: classical, rules: pawn-back, balance: *roughly}
  pawn-sideways: {extends: classical, rules: pawn-sideways, balance: *roughly}
  self-capture: {extends: classical, rules: self-capture, balance: *roughly}

  # Planted handicaps, which the balance lab must find.
  pawn-odds: {extends: regular-selfplay, rules: pawn-odds, balance: {precision: 0.04}}
  move-odds: {extends: regular-selfplay, rules: move-odds}

  # AlphaZero plays these tiers' corpus and balance games. Its own target is results/TIER/alphazero/strength.json.
  micro-alphazero:
    extends: micro
    corpus: {source: alphazero}
    gate: {legal_move_rate: 0.95}
    balance: {player: alphazero, nodes: 16, ladder: [10], games: 200, baseline: micro-alphazero}
  micro-self-capture: {extends: micro-alphazero, rules: gardner-self-capture}

  # The recipe of the reference system, Romello Goodman's Daydream. A batch is 64 or 48 windows of the context.
  micro-reference:
    rules: gardner
    family: character
    corpus: {source: {tier: micro}}
    model: {context: 128}
    training: {steps: 2500}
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
