"""The colours and the piece drawings that all views share, the animated GIF and the figure of attempts."""
