"""Helpers that every other package may use. They import nothing else of Daydream.

The most used are `errors` (the one exception that users see), `files` and `parquet` (atomic writes of
versioned files) and `seeds` (the source of all random numbers).
"""
