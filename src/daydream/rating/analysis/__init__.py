"""The engine's analysis of games: the value of every legal move of each turn, at every depth.

`analyst` asks the engine, and `schema` says how its answers are stored. `cache` analyses a user's games, and
`shards` the workflow's. `aif` and `aif_conversion` read and write Regan's own file format.
"""
