# Laid over the shipped config, this makes every tier small enough for a test.
tiers:
  micro: &tiny
    corpus: {games: 40, selfplay: {depth: 2, max_plies: 40, shard_games: 20}}
    model: {layers: [recurrence, attention], width: 32, heads: 2, sight_width: 16, context: 32}
    training:
      {steps: 60, batch: 256, learning_rate: 0.02, focus: 0.5, warmup: 5, checkpoint_every: 20, keep_checkpoints: 0}
    labels: {games: 20, shard_games: 10, max_plies: 40}
    harness: {games: 6, max_plies: 24, opponent_depth: 2}
    gate: {legal_move_rate: 0.01}
    sweep: {temperatures: [0.6], soft_caps: [2, null], amounts: [0.5], games: 2}
    page: {dreaminess: [0, 1], forgetting: [0.5], games: 1}
    probe: {positions: 100}
    edits: {positions: 20, scales: [1.5, 12]}
    exam: {games: 2}
  regular: *tiny
  grand: *tiny
  regular-selfplay:
    corpus: {games: 40}
  micro-nextmove:
    model: {width: 32, heads: 2, sight_width: 16, context: 32}
    training: {steps: 60, batch: 256, learning_rate: 0.02, warmup: 5, checkpoint_every: 20, keep_checkpoints: 3}
    labels: {games: 20, shard_games: 10, max_plies: 40}
    harness: {games: 4, max_plies: 24, opponent_depth: 2}
    gate: {legal_move_rate: 0}
    sweep: {temperatures: [0.6], soft_caps: [2, null], amounts: [0.5], games: 2}
    page: {dreaminess: [0, 1], forgetting: [0.5], games: 1}
    probe: {positions: 100}
    edits: {positions: 20, scales: [1.5, 12]}
    exam: {games: 2}
  micro-gpt:
    model: {layers: [attention, attention], width: 32, heads: 2, context: 32}
    training: {steps: 60, batch: 512, warmup: 5, checkpoint_every: 20, keep_checkpoints: 3}
    harness: {games: 4, max_plies: 24, opponent_depth: 2}
    gate: {legal_move_rate: 0}
    sweep: {temperatures: [0.6], soft_caps: [2, null], amounts: [0.5], games: 2}
    page: {dreaminess: [0, 1], forgetting: [0.5], games: 1}
    probe: {positions: 100}
    edits: {positions: 20, scales: [1.5, 12]}
  micro-reference:
    model: {layers: [attention], width: 32, heads: 2, context: 32}
    training: {steps: 60, batch: 512, micro_batches: 2, warmup: 5, learning_rate: 0.01, checkpoint_every: 30}
    harness: {games: 4, max_plies: 16, opponent_depth: 2}
    gate: {legal_move_rate: 0}
