"""The rating lab: Kenneth Regan's model of fallible play, which says how good the legal moves are.

`analysis` has an engine value every legal move of some games, and `turns` holds the result as arrays. `model`
turns those values into the probability that a player makes each move. A `calibration` links the model's
parameters to Elo ratings, so that `ipr` can give moves an *intrinsic performance rating* (IPR).
`performance` tests moves against a given rating, and `difficulty` says how hard each turn was.

`rated_play` and `event` rate people's games for `daydream rate`, and `dreamer_rating` rates a dreamer.
docs/rating.md gives the formulas.
"""
