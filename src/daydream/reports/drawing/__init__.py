"""The colours and the piece drawings that all views share, and the animated GIF, which Pillow paints."""
