"""What opens the files of earlier releases.

Each function here takes what an earlier release stored, and returns it in today's shape. No other package
knows of an earlier shape. Format 1 is the first release, and format 2 the second. The networks of their board
models are in `board_model_1.py` and `board_model_2.py`.
"""
