"""Helpers and fixtures that the tests of several packages share."""
