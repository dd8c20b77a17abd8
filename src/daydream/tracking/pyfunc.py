"""What `mlflow.pyfunc.load_model` makes of a logged model. Stored models name this module."""

from typing import Any

from daydream.api.dreamer import LoadedDreamer, load_dreamer


class _Predictor:
    def __init__(self, dreamer: LoadedDreamer) -> None:
        self._dreamer = dreamer

    def get_raw_model(self) -> LoadedDreamer:
        return self._dreamer

    def predict(self, games: Any, params: dict[str, Any]) -> list[str]:
        """Sample one attempt at the next move of each game, which is a row of UCI moves.

        Seed -1 means a random seed.
        """
        seed = params["seed"] if params["seed"] >= 0 else None
        return [
            self._dreamer.sample(moves, temperature=params["temperature"], seed=seed)[0]
            for moves in games.iloc[:, 0]
        ]


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(load_dreamer(path))
