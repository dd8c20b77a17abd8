"""Makes a tier's corpus, which is the Parquet file of games that its model is trained on.

A corpus is made in two steps. First, a source writes one or more *parts*: `selfplay.py` plays games,
`lichess.py` downloads them, and `local_files.py` imports a user's files. Then `assemble.py` joins the parts,
drops duplicates, and splits the games into training and validation. `schema.py` defines the columns, and
reads and writes the files. Start there if you only want to use a corpus.

To follow an import, start at `local_files.py`. A file is unpacked and decoded into text, which `pgn/` or
`tables/` reads. That gives batches of games (`batch.py`), from which `selection.py` picks those to store.
"""
