"""A module for each plot. They draw with Matplotlib, in the shared look that `style` sets."""
