"""The whole board model: the memory of `memory.py` under the head of `sight.py`."""

from torch import Tensor

from daydream.model.board.head import OccupantHead
from daydream.model.board.memory import BoardMemory
from daydream.model.board.sight import SQUARES, SUMMARY, SightHead


class BoardNetwork(BoardMemory):
    """The network of board models and next-move models."""

    # The head reads each square from its slot, so the narrow hidden state need not hold the board.
    probed_in_memory = True
    head: SightHead

    def add_heads(self, piece_types: int) -> None:
        self.head = SightHead(self.tokenizer.grid, len(self.tokenizer.promotions), piece_types, self.settings)
        self.board_head = OccupantHead(piece_types, self.settings)

    @property
    def costly_names(self) -> list[str]:
        return [*super().costly_names, SQUARES, SUMMARY]

    def init_std(self, name: str, parameter: Tensor) -> float:
        std = self.head.init_std(name, parameter)
        return super().init_std(name, parameter) if std is None else std
