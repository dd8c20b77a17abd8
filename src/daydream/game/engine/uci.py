"""The UCI client of Fairy-Stockfish. It loads a rule set, lists legal moves and searches.

Scores are in the engine's own units, in which a pawn is worth 208, unless they are said to be centipawns.
"""

import re
import tempfile
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from daydream.game.engine.process import IdleProcesses, Process, end_process, exchange, start_process
from daydream.game.notation import MAX_FILES, MAX_RANKS
from daydream.game.variants.definitions import (
    BUILT_IN,
    OWN_OPTIONS,
    Definition,
    options_for_engine,
    read_sections,
    to_ini,
)
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.errors import DaydreamError, suggest
from daydream.util.paths import variant_files

# A mate in n plies scores this much less n.
MATE = 32_000
_UNITS_PER_PAWN = 208

# Every rule set is loaded under this name, because the engine does not announce the variants that it deems
# standard.
VARIANT_NAME = "daydream"

_MIN_STARTUP_TIMEOUT = 30  # seconds

_INFO_LINE = re.compile(r"info depth (\d+) .*?multipv (\d+) score (cp|mate) (-?\d+).* pv (\S+)")
# The command "go perft" prints a line such as "e2e4: 1" for each legal move. The command "d" draws the board,
# and then prints the lines "Fen: …", "Key: …" and "Checkers: …".
_PERFT_LINE = re.compile(r"^(?!Key)(\S+): \d+\r?$", re.MULTILINE)
_POSITION_LINE = re.compile(r"^(Fen|Checkers):(.*)$", re.MULTILINE)
_VARIANT_LINE = re.compile(
    rf"variant {VARIANT_NAME} files (?P<files>\d+) ranks (?P<ranks>\d+) pocket (?P<pocket>\d+) "
    r".*startpos (?P<fen>.*)"
)


class EngineFault(DaydreamError):
    """The engine died, hung or gave no usable answer. The next request starts a new process if it must."""


class ScoredMove(NamedTuple):
    """A move that a search found."""

    move: str
    score: int  # for the side to move, in the engine's own units


class SearchInfo(NamedTuple):
    """One `info` line of a search, as the engine printed it."""

    depth: int
    rank: int  # the move's place among the best moves at this depth, from 1
    is_mate: bool
    value: int  # for the side to move: the moves until mate if `is_mate`, and otherwise centipawns
    move: str

    @property
    def score(self) -> int:
        """The value in the engine's own units."""
        if not self.is_mate:
            return from_centipawns(self.value)
        if self.value > 0:
            plies_to_mate = 2 * self.value - 1
            return MATE - plies_to_mate
        plies_to_mate = -2 * self.value
        return -MATE + plies_to_mate


class PositionInfo(NamedTuple):
    """A position as the engine sees it."""

    fen: str
    checkers: list[str]  # the squares of the pieces that give check
    legal: list[str]  # the legal moves, sorted


class LoadedVariant(NamedTuple):
    """What an engine process said while it loaded a rule set. `Engine` has a property for each field."""

    version: str
    built_in: list[str]
    start_fen: str
    size: tuple[int, int]
    has_drops: bool


_idle_processes = IdleProcesses[LoadedVariant](max_count=4)


class Engine:
    """One engine process that plays one rule set. A request returns only once the engine is idle again.

    Use it in a `with` block. Threads may share it, and their requests then take turns.
    """

    _is_reusable = True  # whether `new_game` makes the process as good as a new one
    _loaded: LoadedVariant

    def __init__(
        self,
        definition: Definition,
        settings: EngineSettings = BUNDLED_ENGINE,
        checked: bool = True,
        as_variant: bool = False,
    ) -> None:
        """Start the engine and load the rule set.

        If `checked` is true, the rule set is refused when the engine's own check finds fault with it.

        The engine evaluates and searches differently when its variant is called "chess". Plain chess is
        therefore played under that name, unless `as_variant` asks for what every other rule set gets.
        """
        self.settings = settings
        self._definition = definition
        self._checked = checked
        self._as_variant = as_variant
        # This holds everything that decides what state a process is left in.
        self._reuse_key = (type(self).__name__, repr(definition), settings.path, checked, as_variant)
        self._lock = threading.RLock()
        self._process: Process | None = None
        self._start()

    @property
    def version(self) -> str:
        """The name and version that the engine gives itself."""
        return self._loaded.version

    @property
    def built_in(self) -> list[str]:
        """The names of the variants that are built into the engine."""
        return self._loaded.built_in

    @property
    def start_fen(self) -> str:
        """The rule set's start position as it was written, which may lack its later fields."""
        return self._loaded.start_fen

    @property
    def size(self) -> tuple[int, int]:
        """The board's files and ranks."""
        return self._loaded.size

    @property
    def has_drops(self) -> bool:
        """Whether the players hold pieces in hand."""
        return self._loaded.has_drops

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        """Leave the process for the next client that needs the same one, or else end it."""
        # A binary at engine.path may be replaced while Daydream runs, so only pyffish's engine is kept.
        if self._process and self._is_reusable and self.settings.path is None and not error_type:
            self._finalizer.detach()
            _idle_processes.put(self._reuse_key, self._process, self._loaded)
            self._process = None
        self.close()

    def close(self) -> None:
        """End the process. A later request starts a new one."""
        if self._process:
            self._process = None
            self._finalizer()

    def position_info(self, fen: str, moves: Sequence[str] = ()) -> PositionInfo:
        """Return the position after `moves`, which must be legal."""
        reply = self._request(f"{_position_command(fen, moves)}\nd\ngo perft 1", until="Nodes searched")
        fields = dict(_POSITION_LINE.findall(reply))
        legal = sorted(set(_PERFT_LINE.findall(reply)))
        return PositionInfo(fields["Fen"].strip(), fields["Checkers"].split(), legal)

    def describe(self, fen: str, moves: Sequence[str] = ()) -> tuple[str, bool]:
        """Return the FEN after `moves`, which must be legal, and whether the side to move is in check."""
        reply = self._send_and_wait(f"{_position_command(fen, moves)}\nd")
        fields = dict(_POSITION_LINE.findall(reply))
        return fields["Fen"].strip(), bool(fields["Checkers"].strip())

    def legal_moves(self, fen: str, moves: Sequence[str] = ()) -> list[str]:
        """Return the legal moves after `moves`, in the engine's order."""
        reply = self._request(f"{_position_command(fen, moves)}\ngo perft 1", until="Nodes searched")
        return _PERFT_LINE.findall(reply)

    def perft(self, fen: str, depth: int) -> int:
        """Return the number of legal sequences of `depth` moves."""
        reply = self._request(f"{_position_command(fen)}\ngo perft {depth}", until="Nodes searched")
        return int(reply.split()[-1])

    def new_game(self) -> None:
        """Clear what earlier searches left behind, so that the next one depends on its position alone."""
        self._send_and_wait("ucinewgame")

    def search(self, fen: str, moves: Sequence[str], depth: int, lines: int = 1) -> list[ScoredMove]:
        """Search to a depth, and return the best `lines` moves, best first."""
        best = _final_ranking(self.search_infos(fen, moves, f"depth {depth}", lines))
        if not best:
            raise EngineFault(f'The engine found no move after "{_position_command(fen, moves)}".')
        return best

    def search_move(self, fen: str, move: str, depth: int) -> ScoredMove:
        """Score one legal move, by searching it as if it were the only one."""
        best = _final_ranking(self.search_infos(fen, (), f"depth {depth} searchmoves {move}", 1))
        if not best:
            raise EngineFault(f'The engine did not search "{move}" in "{fen}". Check engine.path.')
        return best[0]

    def search_nodes(
        self, fen: str, moves: Sequence[str], nodes: int, lines: int
    ) -> tuple[list[ScoredMove], int]:
        """Search on a budget of nodes. Return the best `lines` moves, best first, and the depth reached.

        Depth 1 is always searched in full, whatever it costs.
        """
        infos = self.search_infos(fen, moves, f"nodes {nodes}", lines)
        depth = max((info.depth for info in infos), default=0)
        if depth <= 1:
            return self.search(fen, moves, 1, lines), 1
        return _final_ranking(infos), depth

    def search_infos(
        self, fen: str, moves: Sequence[str], limit: str, lines: int, clear_hash: bool = False
    ) -> list[SearchInfo]:
        """Search for the best `lines` moves, and return all that the engine reports on the way.

        `limit` is what follows "go" in UCI, such as "depth 8".
        """
        commands = [f"setoption name MultiPV value {lines}", _position_command(fen, moves), f"go {limit}"]
        if clear_hash:
            # Sizing the hash table empties it, at less cost than "ucinewgame".
            commands.insert(0, "setoption name Hash value 1")
        reply = self._request("\n".join(commands), until="bestmove")
        return [
            SearchInfo(int(depth), int(rank), unit == "mate", int(value), move)
            for depth, rank, unit, value, move in _INFO_LINE.findall(reply)
        ]

    def _start(self) -> None:
        """Take over an idle process that has the rule set loaded, or else start a process and load it."""
        if idle := _idle_processes.take(self._reuse_key):
            process, self._loaded = idle
            self._own(process)
            self.new_game()
            return
        self._own(start_process(self.settings.path))
        try:
            self._loaded = self._load_rule_set()
            self._send_and_wait("setoption name Hash value 1")
        except BaseException:
            self.close()
            raise

    def _own(self, process: Process) -> None:
        """Make the process this client's, so that it ends when the client is closed or garbage-collected."""
        self._process = process
        self._finalizer = weakref.finalize(self, end_process, process)
        self._finalizer.atexit = False

    def _load_rule_set(self) -> LoadedVariant:
        """Select the rule set, and make sure that the engine has it.

        It would otherwise silently play chess.
        """
        greeting = self._request("uci", until="uciok", min_timeout=_MIN_STARTUP_TIMEOUT)
        version, built_in = _parse_greeting(greeting)
        if not built_in:
            raise DaydreamError(
                f'engine.path: "{self.settings.path}" is not Fairy-Stockfish. Set it to null.'
            )
        name = self._definition["name"]
        base = self._definition["base"]
        if base and base not in built_in:
            raise DaydreamError(
                f'Rule set "{base}" is neither in variants.ini nor built into {version}. '
                + _suggest_variant(self._definition, built_in)
            )

        options = options_for_engine(self._definition["options"])
        self._define_variant(base, options)
        reply = self._send_and_wait(f"setoption name UCI_Variant value {VARIANT_NAME}")
        announced = _VARIANT_LINE.search(reply)
        if not announced:
            raise DaydreamError(
                f'{version} did not load rule set "{name}". Boards go up to {MAX_FILES} files × '
                f"{MAX_RANKS} ranks; if engine.path is set, that binary must be a large-board build."
            )
        if base == "chess" and not options and not self._as_variant:
            self._send_and_wait("setoption name UCI_Variant value chess")

        start_fen = announced["fen"].strip()
        size = (int(announced["files"]), int(announced["ranks"]))
        has_drops = int(announced["pocket"]) > 0 or "[" in start_fen
        return LoadedVariant(version, built_in, start_fen, size, has_drops)

    def _define_variant(self, base: str, options: dict[str, str]) -> None:
        """Have the engine read the rule set from a variants.ini."""
        # The engine gets a private copy, because it trips on a byte order mark and on a colon in the path.
        with tempfile.TemporaryDirectory() as folder:
            ini = Path(folder, "variants.ini")
            if self._checked:
                self._refuse_if_faulty(ini, base, options)
            _write_ini(ini, base, options)
            self._send_and_wait(f"setoption name VariantPath value {ini}")

    def _refuse_if_faulty(self, ini: Path, base: str, options: dict[str, str]) -> None:
        complaints = self._complaints_about(ini, base, options)
        if not complaints:
            return
        # The engine finds fault with some of its own variants, and plays them all the same.
        inherited = self._complaints_about(ini, base, {}) if base else []
        new_complaints = "; ".join(line for line in complaints if line not in inherited)
        if new_complaints:
            raise DaydreamError(
                f'Rule set "{self._definition["name"]}": the engine says "{new_complaints}". '
                + _advice_on(new_complaints)
            )

    def _complaints_about(self, ini: Path, base: str, options: dict[str, str]) -> list[str]:
        """Write a variant to the file `ini`, and return what the engine's command "check" says against it."""
        _write_ini(ini, base, options)
        lines = [line.strip() for line in self._send_and_wait(f"check {ini}").splitlines()]
        return [line for line in lines if line and not line.startswith(("Parsing", "ready"))]

    def _send_and_wait(self, commands: str) -> str:
        """Send commands whose reply has no last line of its own, and return all that the engine prints."""
        return self._request(f"{commands}\nisready", until="readyok")

    def _request(self, commands: str, until: str, min_timeout: float = 0) -> str:
        """Send commands, and return the reply up to the end of the line that starts with `until`."""
        with self._lock:
            try:
                return self._exchange(commands, until, max(self.settings.timeout, min_timeout))
            except BaseException:
                self.close()  # The rest of this reply would be taken for the reply to the next request.
                raise

    def _exchange(self, commands: str, until: str, timeout: float) -> str:
        if self._process is None:
            self._start()
        process = self._process
        assert process
        try:
            return exchange(process, commands, until, timeout)
        except TimeoutError:
            raise EngineFault(
                f"The engine did not answer within {timeout:g} s. If it is only slow, raise engine.timeout."
            ) from None
        except EOFError:
            self.close()  # This waits for the process, and so learns its exit status.
            raise EngineFault(
                f"The engine died (exit status {process.returncode}). Check engine.path and the rule set."
            ) from None


def from_centipawns(value: int) -> int:
    """Convert centipawns to the engine's own units."""
    return round(value * _UNITS_PER_PAWN / 100)


def to_centipawns(score: int) -> int:
    """Convert a score in the engine's own units to centipawns."""
    return round(score * 100 / _UNITS_PER_PAWN)


def _position_command(fen: str, moves: Sequence[str] = ()) -> str:
    return f"position fen {fen} moves {' '.join(moves)}" if moves else f"position fen {fen}"


def _final_ranking(infos: list[SearchInfo]) -> list[ScoredMove]:
    """Return the move that a search last reported in each place, best first."""
    last_by_rank = {info.rank: ScoredMove(info.move, info.score) for info in infos}
    return [last_by_rank[rank] for rank in sorted(last_by_rank)]


def _parse_greeting(greeting: str) -> tuple[str, list[str]]:
    """Return the engine's name and its built-in variants, from its reply to "uci"."""
    name_line = re.search(r"id name (.*)", greeting)
    version = name_line[1].strip() if name_line else ""
    variant_option = "".join(re.findall(r"name UCI_Variant .*", greeting))
    return version, re.findall(r" var (\S+)", variant_option)


def _write_ini(path: Path, base: str, options: dict[str, str]) -> None:
    # pieceToCharTable is for XBoard alone, yet the engine's check wants every new piece in it.
    definition = Definition(name=VARIANT_NAME, base=base, options=options | {"pieceToCharTable": "-"})
    path.write_text(to_ini(definition), encoding="utf-8")


def _suggest_variant(definition: Definition, built_in: list[str]) -> str:
    """Return a sentence that offers what may have been meant by a base that does not exist."""
    names = list(built_in)
    for path in variant_files():
        names += read_sections(path).keys()
    others = [name for name in names if name not in (definition["name"], definition["base"])]
    return suggest(definition["base"], others)


def _advice_on(complaint: str) -> str:
    """Return a sentence that tells the user what to do about the engine's complaint."""
    if re.search("maxFile|maxRank", complaint):
        return f"Correct it in variants.ini: boards go up to {MAX_FILES} files × {MAX_RANKS} ranks."
    if unknown := re.search(r"Invalid option: ([\w.]+)", complaint):
        known = [*BUILT_IN["chess"], *OWN_OPTIONS, "maxFile", "maxRank", "customPiece1"]
        suggestion = suggest(unknown[1], known)
        # The list is far from complete, so it is good for a "Did you mean …?" but not for showing whole.
        if suggestion.endswith("?"):
            return suggestion
    return "Correct it in variants.ini."
