"""The exam, which tests a dreamer on positions that are chosen to expose faults and that training never had.

Start with `run`, which runs every part and writes exam.json. `context` holds what the parts share. The parts
are in `random_games`, `adversaries`, `state_tracking`, `transpositions` and `rule_by_rule`, and docs/exam.md
gives their protocols.

The parts speak of the *greedy move*, which is the one that the dreamer makes at temperature 0.
"""
