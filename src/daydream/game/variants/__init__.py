"""Reading a rule set from `variants.ini`, and checking it.

Start with `load_rules` in `verification.py`. It reads the rule set (`definitions.py`), refuses one that has a
mistake (`checks.py`), and finds out whether the move generator plays it as the engine does (`agreement.py`).
"""
