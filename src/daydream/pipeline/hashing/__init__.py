"""Hashes the code that a stage can run, so that a stage runs again only if its behaviour may have changed."""
