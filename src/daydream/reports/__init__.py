"""Everything that is made for people to look at: pages, plots, animations and text for the terminal.

`serializer` turns a game into the plain data that every view draws. `pages` fills in the templates and
scripts in web/, which has a folder for each page. `plots` draws with Matplotlib, and `drawing` with Pillow.

The views share some words. A *ghost* is the dim figure of a piece that shows a near-miss, and a *thread* is
the faint line that it leaves behind. A *lucid* move is one that the dreamer found by itself, without being
forced.
"""
