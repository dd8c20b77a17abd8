"""Describes each legal move by numbers, called *features*: how the engine values it, and what kind it is."""

import numpy as np

from daydream.rating.model import raw_errors
from daydream.rating.turns import Turns

# These only centre the products below, so that they correlate less with the other features.
_MIDDLE_PLY = 40
_USUAL_MOVE_COUNT = 30


def move_features(turns: Turns) -> dict[str, np.ndarray]:
    """Return an array [moves] for each feature. A calibration stores its weights under these names."""
    errors = raw_errors(turns)  # [moves, depths]
    log_errors = np.log1p(errors)
    mean_log_error = log_errors.mean(1)
    least_error = errors.min(1)  # It is large only for an error that every depth sees.
    position_value = turns.repeat_for_moves(turns.position_values)
    lateness = turns.repeat_for_moves(np.log(turns.ply / _MIDDLE_PLY))
    breadth = turns.repeat_for_moves(np.log(turns.counts / _USUAL_MOVE_COUNT))
    sharpness = turns.repeat_for_moves(turns.sum_by_turn(mean_log_error) / turns.counts - 1)
    return {
        **{f"log_error_{depth}": column for depth, column in enumerate(log_errors.T, 1)},
        "error": errors[:, -1],
        "mean_error": errors.mean(1),
        "root_mean_error": np.sqrt(errors.mean(1)),
        "least_error": least_error,
        "log_least_error": np.log1p(least_error),
        "first": turns.ranks == 0,
        "first_at_depth_1": errors[:, 0] == 0,
        "log_rank": np.log1p(turns.ranks),
        "error_by_lateness": mean_log_error * lateness,
        "least_error_by_lateness": least_error * lateness,
        "error_by_value": mean_log_error * position_value,
        "error_by_imbalance": mean_log_error * np.abs(position_value),
        "error_by_options": mean_log_error * breadth,
        "error_by_sharpness": mean_log_error * sharpness,
        **(turns.kinds or {}),
    }
