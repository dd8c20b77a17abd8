"""The harness, near-misses and their reasons, the gate, the sweep and the board probe."""
