"""The page that sets examined models side by side.

`rows.py` turns each result into a row of figures, `failures.py` describes the failures behind them for the
page's script, and `page.py` sorts the rows into tables, one for each protocol.
"""
