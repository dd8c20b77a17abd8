"""A small AlphaZero: a network and a tree search that learn a rule set from self-play alone.

Unlike a dreamer, it sees the board and the legal moves. It is used as a player, for a corpus or for the
balance lab.

Start with `training`, which takes turns between self-play (`experience`) and gradient steps. `search` is the
tree search, whose compiled inner loops are in `tree`. `network` is the residual network, and `encoding` says
how positions and moves look to it. Once a network is trained, `strength` tests it against other players and
`game_shards` has it play the games of a corpus or of the balance lab.
"""
