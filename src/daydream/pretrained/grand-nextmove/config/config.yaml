default_tiers:
- grand-nextmove
tiers:
  grand-nextmove:
    extends: null
    grid: null
    rules: grand-12x10
    family: nextmove
    tokenizer: ply
    pretrained: null
    corpus:
      source: selfplay
      encoding: null
      games: 2101
      sample: false
      validation: 0.1
      seed: 1
      selfplay:
        depth: 4
        opening_plies: 6
        max_plies: 300
        shard_games: 176
      lichess:
        months:
        - 2018-01
        url: https://database.lichess.org/standard
      filter:
        min_elo: null
        max_elo: null
        min_plies: 1
        abandoned: true
        bots: true
        speeds: null
    model:
      layers:
      - recurrence
      - recurrence
      width: 48
      heads: 4
      mlp_ratio: 2
      memory: 8
      shared_gates: true
      sight_blocks: 1
      sight_width: 32
      context: 200
    training:
      start_from: null
      steps: 5200
      batch: 960
      micro_batches: 2
      optimizer: muon
      learning_rate: 0.012
      schedule: linear
      warmup: 30
      weight_decay: 0.01
      dropout: 0.0
      next_move_only: true
      legal_sets: 0.0
      legal_mass: 0.0
      boards: 0.0
      extra_loss: null
      focus: 0.35
      rollouts: 0.0
      sparring: 0.78
      drills: 0.3
      chases: 0.5
      seed: 1
      device: cpu
      checkpoint_every: 1200
      keep_checkpoints: 9
    labels:
      games: 8000
      shard_games: 1000
      max_plies: 160
      seed: 1
    outside:
      model: null
      notation: uci
      template: null
      chat: false
      max_tokens: null
      trust_remote_code: false
      device: cpu
      url: null
      api_key_env: null
      concurrency: 4
      retries: 5
      max_requests: 25000
    harness:
      games: 200
      temperature: 0.9
      soft_cap: null
      dreaminess: null
      forgetting: 0.0
      resample_cap: 20
      max_plies: 200
      opponent_skill: 3
      opponent_depth: 4
      seed: 1
    gate:
      clean_completion: 1.0
      legal_move_rate: 0.985
    exam:
      games: null
      task: null
      seed: 1
    sweep:
      temperatures:
      - 0.6
      - 0.8
      - 1.0
      - 1.2
      soft_caps:
      - 2.0
      - 4.0
      - 8.0
      - null
      amounts:
      - 0.25
      - 0.5
      - 0.75
      - 1.0
      games: 50
    page:
      dreaminess:
      - 0.0
      - 0.25
      - 0.5
      - 0.75
      - 1.0
      forgetting:
      - 0.25
      - 0.5
      - 0.75
      - 1.0
      temperatures:
      - 0.5
      - 1.0
      - 1.5
      games: 4
    probe:
      positions: 20000
      seed: 1
    edits:
      positions: 500
      scales:
      - 1.5
      - 3.0
      - 4.5
      - 6.0
      - 12.0
      seed: 1
    balance:
      preset: full
      player: auto
      games: 1000
      nodes: 200
      ladder:
      - 3
      - 10
      precision: null
      engine_games: 0
      baseline: null
      opening_margin: 15
      book_positions: 150
      book_nodes: 100000
      max_plies: 600
      seed: 1
    alphazero:
      blocks: 2
      channels: 24
      iterations: 20
      games: 96
      simulations: 24
      sampled_plies: 12
      max_plies: 80
      steps: 64
      batch: 256
      window: 20000
      learning_rate: 0.004
      seed: 1
      device: cpu
      test_games: 100
      test_simulations: 64
    rating:
      positions: 1500
      calibration: null
      seed: 1
    resources:
      threads: 8
      gpus: 0
      memory_mb: 4000
      minutes: 60
