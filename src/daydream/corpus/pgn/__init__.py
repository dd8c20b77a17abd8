"""A fast reader of PGN and of move lists, for any rule set.

It works on thousands of games at a time, in two steps. `lexer.py` finds each game's tags and the words of its
main line, with the help of `tokens.py`. `replay.py` then plays those words on a board and returns UCI moves,
with the help of `compiled_replay.py` and `origin_tables.py`. `tags.py`, `time_controls.py` and
`variant_tags.py` interpret the tags. `corpus/batch.py` puts the steps together, and is the place to start.
"""
