"""Attempts that someone has already recorded, read and judged."""
