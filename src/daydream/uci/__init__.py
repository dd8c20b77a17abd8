"""Runs a dreamer as an engine of the Universal Chess Interface (UCI), for `daydream uci`."""
