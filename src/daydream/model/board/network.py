"""The board model: the memory under a head."""

from torch import Tensor

from daydream.model.board.memory import BoardHead, BoardMemory
from daydream.model.board.sight import SightHead


class BoardNetwork(BoardMemory):
    # The head reads each square from its slot, so the narrow hidden state need not hold the board.
    probed_in_memory = True
    head: SightHead

    def add_heads(self, kinds: int) -> None:
        self.head = SightHead(self.tokenizer.grid, len(self.tokenizer.promotions), self.settings)
        self.board_head = BoardHead(kinds, self.settings)

    def init_std(self, name: str, parameter: Tensor) -> float:
        return self.head.init_std(name, parameter) or super().init_std(name, parameter)
