"""What can be said of each legal move in numbers: how the engine values it, and what kind of move it is."""

import numpy as np

from daydream.rating.model import raw_errors
from daydream.rating.turns import Turns

# These only centre the products, so that they overlap less with the rest.
_MIDDLE_PLY = 40
_USUAL_OPTIONS = 30


def traits_of(turns: Turns) -> dict[str, np.ndarray]:
    """By move. A calibration stores its weights under these names."""
    errors = raw_errors(turns)  # [moves, depths]
    logs = np.log1p(errors)
    typical = logs.mean(1)
    least = errors.min(1)  # large only for an error that every depth sees
    value = turns.spread(turns.values[turns.starts, -1])
    lateness = turns.spread(np.log(turns.ply / _MIDDLE_PLY))
    return {
        **{f"log_error_{depth}": column for depth, column in enumerate(logs.T, 1)},
        "error": errors[:, -1],
        "mean_error": errors.mean(1),
        "root_mean_error": np.sqrt(errors.mean(1)),
        "least_error": least,
        "log_least_error": np.log1p(least),
        "first": turns.places == 0,
        "first_at_depth_1": errors[:, 0] == 0,
        "log_rank": np.log1p(turns.places),
        "error_by_lateness": typical * lateness,
        "least_error_by_lateness": least * lateness,
        "error_by_value": typical * value,
        "error_by_imbalance": typical * np.abs(value),
        "error_by_options": typical * turns.spread(np.log(turns.counts / _USUAL_OPTIONS)),
        "error_by_sharpness": typical * turns.spread(turns.total(typical) / turns.counts - 1),
        **(turns.kinds or {}),
    }
