"""Fits a layer from a user's own Python file into a trunk, in the place of attention or a recurrence."""

import copy

import torch
from torch import Tensor, nn

from daydream.model.layers.packing import PassInputs
from daydream.util.errors import DaydreamError
from daydream.util.user_code import import_user_object

_CONTRACT = "It must be an nn.Module, made as Layer(width), that keeps the shape [games, positions, width]."
_TRIAL_POSITIONS = 8
_TRIAL_NOISE = 0.1


class UserMixer(nn.Module):
    """Calls a user's layer on padded games. Its state is all its inputs so far, which it reads again."""

    def __init__(self, name: str, width: int) -> None:
        """`name` is "python:MODULE:CLASS"."""
        super().__init__()
        self._name = name
        self._width = width
        layer_class = import_user_object(name)
        try:
            self.user_layer = layer_class(width)
        except Exception as error:
            raise DaydreamError(f"{name} raised {error!r}. {_CONTRACT}") from error
        if not isinstance(self.user_layer, nn.Module):
            raise DaydreamError(f"{name} is no nn.Module. {_CONTRACT}")

    def forward(self, x: Tensor, past: Tensor | None, inputs: PassInputs) -> tuple[Tensor, Tensor]:
        """Return the output [positions, width], and the inputs so far [sequences, length, width]."""
        new = inputs.batch.pad(x)
        so_far = new if past is None else torch.cat([past, new], 1)
        return inputs.batch.unpad(self._call(so_far)[:, -new.shape[1] :]), so_far

    @torch.no_grad()
    def check_is_causal(self) -> None:
        """Refuse a layer whose output depends on later positions or on other games.

        In training it would see the move that it must predict, and its loss would look far too good.
        """
        trial = copy.deepcopy(self).cpu().train()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            for parameter in trial.parameters():  # Weights that start at zero would hide a leak.
                parameter.add_(torch.randn_like(parameter), alpha=_TRIAL_NOISE)
            games, changed = torch.randn(2, 2, _TRIAL_POSITIONS, self._width)
            kept = (0, slice(_TRIAL_POSITIONS // 2))
            changed[kept] = games[kept]
            outputs = []
            for batch in (games, changed):
                torch.default_generator.manual_seed(0)  # Dropout must be the same in both.
                outputs.append(trial._call(batch)[kept])
        if not torch.allclose(outputs[0], outputs[1], rtol=1e-4, atol=1e-4, equal_nan=True):
            raise DaydreamError(
                f"The output of {self._name} at one position depends on later positions, or on other games. "
                "It would see the move that it must predict. Let each position read only earlier ones."
            )

    def _call(self, x: Tensor) -> Tensor:
        try:
            output = self.user_layer(x)
        except Exception as error:
            raise DaydreamError(f"{self._name} raised {error!r}. {_CONTRACT}") from error
        if not isinstance(output, Tensor) or output.shape != x.shape:
            returned = list(output.shape) if isinstance(output, Tensor) else f"a {type(output).__name__}"
            raise DaydreamError(f"{self._name} turned {list(x.shape)} into {returned}. {_CONTRACT}")
        return output
