"""The engine's analysis of games: the value of every legal move of each turn, and the played move's loss.

`analyst` asks one of the `engines`, and `methods` starts the analyst that a calibration needs. `schema` says
how the answers are stored. `cache` analyses a user's games, and `shards` the workflow's. `aif`
and `aif_conversion` read and write Regan's own file format.
"""
