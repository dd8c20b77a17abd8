"""A layer and a loss, as a user would write them. Tests copy this file into a project of their own."""

import torch
from torch import nn


class Mixer(nn.Module):
    """Mixes each position with the two before it. It has the kinds of parameter that our own layers lack."""

    def __init__(self, width):
        super().__init__()
        self.convolution = nn.Conv1d(width, width, kernel_size=3, padding=2)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(0.1)
        self.qkv = nn.Linear(width, width)
        self.fc = nn.Linear(width, width).requires_grad_(False)

    def forward(self, x):
        mixed = self.convolution(x.mT)[..., : x.shape[1]].mT
        return self.fc(self.qkv(self.dropout(self.norm(mixed))))


class Peeking(nn.Linear):
    """It reads the next position, but its weights start at zero, so that nothing shows at first."""

    def __init__(self, width):
        super().__init__(width, width)
        nn.init.zeros_(self.weight)

    def forward(self, x):
        return super().forward(x.roll(-1, 1))


class Pooling(nn.BatchNorm1d):
    """It mixes positions and games, but only in training."""

    def forward(self, x):
        return super().forward(x.mT).mT


def loss(module, games):
    return 10 * module.activations(games)["layer.1"].square().mean()


def detached_loss(module, games):
    return torch.ones(())
