"""The rating lab."""

from daydream.settings.base import Settings


class RatingSettings(Settings):
    pass


class CalibrationSettings(Settings):
    pass
