"""The tests that take one answer for each of about a hundred positions, and so suit a costly model.

`run.py` asks the *panel*, whose fixed positions come from `positions.py`. `retries.py` asks the panel's
failures again, with and without the reason. `changed_rules.py` asks in positions where a rule set and chess
disagree, which come from `disagreements.py`. All three ask through `asking.py`, with prompts from
`templates.py`.
"""
