"""The engines that can analyse games: Fairy-Stockfish, which comes with Daydream, and a user's Stockfish."""

import os
import re
import shutil
from importlib import metadata
from pathlib import Path

import chess

from daydream.game.engine.uci import Engine, EngineFault, LoadedVariant
from daydream.game.rules import Backend, Rules
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError

STOCKFISH_VARIABLE = "DAYDREAM_STOCKFISH"
_DEBIAN_GAMES = "/usr/games"  # Debian installs Stockfish here, which is not on every user's PATH.
_STARTUP_TIMEOUT = 30  # seconds


class AnalysisEngine(Engine):
    """Fairy-Stockfish, for analysis. It shares no process with a player, as it resizes its hash table."""

    advice = "Set engine.path to that engine (null for pyffish's), or calibrate for this one."
    setting = "engine.path"

    def __init__(self, rules: Rules, settings: EngineSettings, as_variant: bool = False) -> None:
        if rules.backend is Backend.GENERATOR_ONLY:
            raise DaydreamError(
                f'A rating needs the engine\'s analysis, and it lacks the daydream.* rule of "{rules.name}". '
                "Choose a rule set without one."
            )
        super().__init__(rules.definition, settings, as_variant=as_variant)

    @property
    def name(self) -> str:
        """The name that a calibration records."""
        # The engine names itself after the day it was compiled, which differs between pyffish's wheels.
        return (
            self.version if self.settings.path else f"Fairy-Stockfish (pyffish {metadata.version('pyffish')})"
        )

    def set_hash_size(self, megabytes: int) -> None:
        self._send_and_wait(f"setoption name Hash value {megabytes}")


class Stockfish(AnalysisEngine):
    """The Stockfish that the user has installed. It knows standard chess alone."""

    advice = (
        f"Set {STOCKFISH_VARIABLE} to the path of that version, or calibrate for this one "
        "with calibration.analyst: stockfish."
    )
    setting = "Stockfish"

    def __init__(self, rules: Rules, settings: EngineSettings) -> None:
        if not rules.is_standard_chess:
            raise DaydreamError(
                f'Stockfish cannot analyse "{rules.name}", as it knows only standard chess. '
                "Set the tier's rating.calibration to null."
            )
        super().__init__(rules, settings.model_copy(update={"path": find_stockfish()}))

    def _load_rule_set(self) -> LoadedVariant:
        try:
            greeting = self._request("uci", until="uciok", min_timeout=_STARTUP_TIMEOUT)
        except EngineFault:
            greeting = ""
        name = re.search(r"^id name (Stockfish.*)", greeting, re.MULTILINE)
        if not name:
            raise DaydreamError(
                f'"{self.settings.path}" is not Stockfish. Set {STOCKFISH_VARIABLE} to its path.'
            )
        return LoadedVariant(name[1].strip(), ["chess"], chess.STARTING_FEN, (8, 8), has_drops=False)


def is_stockfish(engine_name: str) -> bool:
    """Tell whether the name that a calibration records is that of a Stockfish."""
    return engine_name.startswith("Stockfish")


def find_stockfish() -> str:
    """Return the path of the user's Stockfish."""
    if given := os.environ.get(STOCKFISH_VARIABLE):
        if found := shutil.which(Path(given).expanduser()):
            return found
        raise DaydreamError(f'{STOCKFISH_VARIABLE}: "{given}" is not a program. Correct it, or unset it.')
    if found := shutil.which("stockfish") or shutil.which("stockfish", path=_DEBIAN_GAMES):
        return found
    raise DaydreamError(
        "This analysis needs Stockfish, and there is none on the PATH. "
        f"Install it, or set {STOCKFISH_VARIABLE} to its path."
    )
