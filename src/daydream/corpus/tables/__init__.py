"""Reads games from tables, which have a row for each game and a column of moves.

`csv.py` and `json.py` turn text into the rows that `rows.py` defines, and `excel.py` turns a sheet into CSV.
`parquet.py` reads whole columns. `columns.py` works out what each column means. Start with `reader.py`, which
turns the rows of any format into games.
"""
