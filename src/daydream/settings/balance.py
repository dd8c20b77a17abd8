"""The balance lab."""

from daydream.settings.base import Settings


class BalanceSettings(Settings):
    pass


class AlphaZeroSettings(Settings):
    pass
