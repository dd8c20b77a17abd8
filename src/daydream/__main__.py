"""Lets `python -m daydream` run the `daydream` command."""

from daydream.cli import main

main()
