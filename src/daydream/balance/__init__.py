"""The balance lab: whether a rule set is fair to both sides, and how often it is drawn.

One player plays both sides of many games, at several search budgets. The lab runs in three stages:

1. `book` searches the opening deeply, if the player is the engine.
2. `ladder` plays the games, with the players in `selfplay`, and stores them as `shards` describes.
3. `summary` turns the games into balance.json, with the help of `game_stats` and `piece_values`.

Start with `ladder`, and then read `summary`. The statistics and the verdict are in `results.outcomes`.

Other modules look for flaws in a rule set, both for balance.json and for `daydream rules`. `piece_moves`
finds how the pieces move and where the two sides differ. `review` checks the start position, through
`start_checks` and `start_pieces`.

`published` holds the figures of the paper that the lab follows, and `alphazero` is a player that learns.
"""
