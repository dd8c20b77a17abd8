"""The one client of Fairy-Stockfish."""

import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import machinery, metadata
from pathlib import Path
from typing import NamedTuple, Self

from daydream.game.notation import MAX_FILES, MAX_RANKS
from daydream.game.variants.definitions import (
    BUILT_IN,
    OWN_OPTIONS,
    Definition,
    for_engine,
    read_sections,
    to_ini,
)
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.errors import DaydreamError, suggest
from daydream.util.paths import variant_files

MATE = 32_000
VARIANT = "daydream"  # a name of our own, as the engine does not announce the variants that it deems standard
_PAWN = 208  # the engine's own units in 100 centipawns
_INFO = re.compile(r"info depth (\d+) .*?multipv (\d+) score (cp|mate) (-?\d+).* pv (\S+)")
_PERFT = re.compile(r"^(?!Key)(\S+): \d+\r?$", re.MULTILINE)
_FIELDS = re.compile(r"^(Fen|Checkers):(.*)$", re.MULTILINE)


class EngineFault(DaydreamError):
    """The engine died or hung. The next request starts a new one."""


class Line(NamedTuple):
    move: str
    score: int  # for the side to move, in the engine's own units


class Info(NamedTuple):
    """One `info` line of a search, as the engine printed it."""

    depth: int
    rank: int  # among the lines at this depth, from 1
    is_mate: bool
    value: int  # for the side to move: centipawns, or moves until mate
    move: str

    @property
    def score(self) -> int:
        """The value in the engine's own units."""
        if not self.is_mate:
            return from_centipawns(self.value)
        return MATE - 2 * self.value + 1 if self.value > 0 else -MATE - 2 * self.value


class PositionInfo(NamedTuple):
    """A position as the engine sees it."""

    fen: str
    checkers: list[str]  # squares
    legal: list[str]  # sorted


def _command(path: str | None) -> list[str]:
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py")), str(os.getpid())]
    if path is not None:
        if binary := shutil.which(Path(path).expanduser()):
            return [*launcher, "binary", binary]
        raise DaydreamError(f'engine.path: "{path}" is not a program. Correct it, or set it to null.')
    for file in metadata.files("pyffish") or []:
        if file.name.endswith(tuple(machinery.EXTENSION_SUFFIXES)):
            return [*launcher, "library", str(file.locate())]
    raise DaydreamError("pyffish has no engine library. Reinstall pyffish, or set engine.path to a binary.")


@cache
def _starter(_pid: int) -> ThreadPoolExecutor:
    """A binary ends with the thread that started it, so one that lasts starts them all."""
    return ThreadPoolExecutor(1)


def _spawn(command: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        # In a session of its own it never sees Ctrl-C, which would pass for an engine fault.
        start_new_session=True,
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:
        pass


class _IdleProcess(NamedTuple):
    kind: tuple[object, ...]  # all that decides what it has loaded
    process: subprocess.Popen[bytes]
    loaded: dict[str, object]  # the attributes of `_LOADED`


_LOADED = ("version", "start_fen", "built_in", "size", "has_drops")
_MOST_IDLE = 4
_idle: list[_IdleProcess] = []
_idle_lock = threading.Lock()
os.register_at_fork(after_in_child=_idle.clear)


def _take_idle(kind: tuple[object, ...]) -> _IdleProcess | None:
    with _idle_lock:
        found = next((idle for idle in _idle if idle.kind == kind and idle.process.poll() is None), None)
        if found:
            _idle.remove(found)
        return found


class Engine:
    """One engine process on one rule set. A request returns only once the engine is idle again.

    A rule set is loaded as a copy, under a name of our own. The engine evaluates and searches otherwise under
    the name "chess" alone, so plain chess is played under that name, unless `as_variant` asks for the
    evaluation that every other rule set gets.
    """

    _is_reusable = True  # whether `forget` makes the process as good as new

    def __init__(
        self,
        definition: Definition,
        settings: EngineSettings = BUNDLED_ENGINE,
        checked: bool = True,
        as_variant: bool = False,
    ) -> None:
        self._definition = definition
        self._as_variant = as_variant
        self._checked = checked
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self.settings = settings
        self.version = self.start_fen = ""
        self.built_in: list[str] = []
        self.size, self.has_drops = (0, 0), False
        self._kind = (type(self), repr(definition), self.settings.path, checked, as_variant)
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        """Leave the process for the next engine of the same kind, since a new one takes 0.3 s to start."""
        # A binary at engine.path may be replaced while we run.
        if self._process and self._is_reusable and self.settings.path is None and not error_type:
            self._end.detach()
            loaded = {name: getattr(self, name) for name in _LOADED}
            _idle.append(_IdleProcess(self._kind, self._process, loaded))
            self._process = None
            with _idle_lock:
                while len(_idle) > _MOST_IDLE:
                    _end(_idle.pop(0).process)
        self.close()

    def close(self) -> None:
        if self._process:
            self._process = None
            self._end()

    def position_info(self, fen: str, moves: Sequence[str] = ()) -> PositionInfo:
        """After `moves`, which must be legal."""
        reply = self._ask(f"{_position(fen, moves)}\nd\ngo perft 1", "Nodes searched")
        fields = dict(_FIELDS.findall(reply))
        return PositionInfo(
            fields["Fen"].strip(), fields["Checkers"].split(), sorted(set(_PERFT.findall(reply)))
        )

    def legal_moves(self, fen: str, moves: Sequence[str] = ()) -> list[str]:
        return _PERFT.findall(self._ask(f"{_position(fen, moves)}\ngo perft 1", "Nodes searched"))

    def perft(self, fen: str, depth: int) -> int:
        return int(self._ask(f"{_position(fen, ())}\ngo perft {depth}", "Nodes searched").split()[-1])

    def describe(self, fen: str, moves: Sequence[str] = ()) -> tuple[str, bool]:
        """The FEN after `moves`, which must be legal, and whether the side to move is in check."""
        reply = self._ask(f"{_position(fen, moves)}\nd\nisready", "readyok")
        fields = dict(_FIELDS.findall(reply))
        return fields["Fen"].strip(), bool(fields["Checkers"].strip())

    def new_game(self) -> None:
        """Clear what earlier searches left, so that the next one depends on its position alone."""
        self._ask("ucinewgame\nisready", "readyok")

    def search(self, fen: str, moves: Sequence[str], depth: int, lines: int = 1) -> list[Line]:
        """The best `lines` moves, best first."""
        if not (found := self._go(fen, moves, f"depth {depth}", lines)[0]):
            raise EngineFault(f'The engine found no move after "{_position(fen, moves)}".')
        return found

    def search_move(self, fen: str, move: str, depth: int) -> Line:
        """One legal move, searched as if it were the only one."""
        if not (found := self._go(fen, (), f"depth {depth} searchmoves {move}", 1)[0]):
            raise EngineFault(f'The engine did not search "{move}" in "{fen}". Check engine.path.')
        return found[0]

    def search_nodes(self, fen: str, moves: Sequence[str], nodes: int, lines: int) -> tuple[list[Line], int]:
        """The best `lines` moves on a budget of nodes, and the depth reached, which is at least 1."""
        found, depth = self._go(fen, moves, f"nodes {nodes}", lines)
        return (found, depth) if depth > 1 else (self.search(fen, moves, 1, lines), 1)

    def search_infos(
        self, fen: str, moves: Sequence[str], limit: str, lines: int, clear_hash: bool = False
    ) -> list[Info]:
        """Search, and return every line that the engine reports on the way. `limit` is what follows "go"."""
        commands = [f"setoption name MultiPV value {lines}", _position(fen, moves), f"go {limit}"]
        if clear_hash:
            # Sizing the hash table empties it, at less cost than "ucinewgame".
            commands.insert(0, "setoption name Hash value 1")
        reply = self._ask("\n".join(commands), "bestmove")
        return [
            Info(int(depth), int(rank), kind == "mate", int(value), move)
            for depth, rank, kind, value, move in _INFO.findall(reply)
        ]

    def _go(self, fen: str, moves: Sequence[str], limit: str, lines: int) -> tuple[list[Line], int]:
        infos = self.search_infos(fen, moves, limit, lines)
        last = {info.rank: Line(info.move, info.score) for info in infos}
        return [last[rank] for rank in sorted(last)], max((info.depth for info in infos), default=0)

    def _start(self) -> None:
        if idle := _take_idle(self._kind):
            process = idle.process
            vars(self).update(idle.loaded)
        elif self.settings.path:
            process = _starter(os.getpid()).submit(_spawn, _command(self.settings.path)).result()
        else:
            process = _spawn(_command(None))
        self._process = process
        self._end = weakref.finalize(self, _end, process)
        self._end.atexit = False
        if idle:
            self.new_game()
            return
        try:
            self._load(self._ask("uci", "uciok", patience=30))
            self._ask("setoption name Hash value 1\nisready", "readyok")
        except BaseException:
            self.close()
            raise

    def _load(self, greeting: str) -> None:
        """Select the rule set, and make sure of it: left alone, the engine plays chess in silence."""
        name, base = self._definition["name"], self._definition["base"]
        self.version = "".join(re.findall(r"id name (.*)", greeting)[:1]).strip()
        self.built_in = built_in = re.findall(
            r" var (\S+)", "".join(re.findall(r"name UCI_Variant .*", greeting))
        )
        if not built_in:
            raise DaydreamError(
                f'engine.path: "{self.settings.path}" is not Fairy-Stockfish. Set it to null.'
            )
        if base and base not in built_in:
            written = [section for path in variant_files() for section in read_sections(path)]
            raise DaydreamError(
                f'Rule set "{base}" is neither in variants.ini nor built into {self.version}. '
                + suggest(base, [other for other in (*built_in, *written) if other not in (name, base)])
            )
        self._define(base, for_engine(self._definition["options"]))
        reply = self._ask(f"setoption name UCI_Variant value {VARIANT}\nisready", "readyok")
        loaded = re.search(rf"variant {VARIANT} files (\d+) ranks (\d+) pocket (\d+) .*startpos (.*)", reply)
        if not loaded:
            raise DaydreamError(
                f'{self.version} did not load rule set "{name}". Boards go up to {MAX_FILES} files × '
                f"{MAX_RANKS} ranks; if engine.path is set, that binary must be a large-board build."
            )
        self.size, self.start_fen = (int(loaded[1]), int(loaded[2])), loaded[4].strip()
        self.has_drops = int(loaded[3]) > 0 or "[" in self.start_fen
        if base == "chess" and not for_engine(self._definition["options"]) and not self._as_variant:
            self._ask("setoption name UCI_Variant value chess\nisready", "readyok")

    def _define(self, base: str, options: dict[str, str]) -> None:
        # A private copy, as the engine trips on a BOM and on a colon in the path.
        with tempfile.TemporaryDirectory() as folder:

            def written(options: dict[str, str]) -> Path:
                # The table is for XBoard alone, yet the engine's check wants every new piece in it.
                definition = Definition(name=VARIANT, base=base, options=options | {"pieceToCharTable": "-"})
                Path(folder, "variants.ini").write_text(to_ini(definition), encoding="utf-8")
                return Path(folder, "variants.ini")

            if self._checked and (complaints := self._complaints(written(options))):
                # The engine finds fault with some of its own variants, and plays them all the same.
                inherited = self._complaints(written({})) if base else []
                if said := "; ".join(line for line in complaints if line not in inherited):
                    raise DaydreamError(
                        f'Rule set "{self._definition["name"]}": the engine says "{said}". {_advice(said)}'
                    )
            self._ask(f"setoption name VariantPath value {written(options)}\nisready", "readyok")

    def _complaints(self, ini: Path) -> list[str]:
        report = map(str.strip, self._ask(f"check {ini}\nisready", "readyok").splitlines())
        return [line for line in report if line and not line.startswith(("Parsing", "ready"))]

    def _ask(self, commands: str, last: str, patience: float = 0) -> str:
        """Send commands and read up to the end of the line that starts with `last`."""
        with self._lock:
            try:
                return self._exchange(commands, last, patience)
            except BaseException:
                self.close()  # half an answer would pass for the next one's
                raise

    def _exchange(self, commands: str, last: str, patience: float) -> str:
        if self._process is None:
            self._start()
        assert self._process and self._process.stdin and self._process.stdout
        timeout = max(self.settings.timeout, patience)
        deadline, reply, marker = time.monotonic() + timeout, b"\n", b"\n" + last.encode()
        with suppress(BrokenPipeError):  # the read below reports it
            self._process.stdin.write(f"{commands}\n".encode())
        while (start := reply.rfind(marker)) < 0 or reply.find(b"\n", start + 1) < 0:
            if not select.select([self._process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                raise EngineFault(
                    f"The engine did not answer within {timeout:g} s. "
                    "If it is only slow, raise engine.timeout."
                )
            if not (chunk := self._process.stdout.read(65536)):
                process = self._process
                self.close()
                raise EngineFault(
                    f"The engine died (exit status {process.returncode}). Check engine.path and the rule set."
                )
            reply += chunk
        return reply.decode(errors="replace")


def _advice(complaint: str) -> str:
    if re.search("maxFile|maxRank", complaint):
        return f"Correct it in variants.ini: boards go up to {MAX_FILES} files × {MAX_RANKS} ranks."
    if unknown := re.search(r"Invalid option: ([\w.]+)", complaint):
        known = [*BUILT_IN["chess"], *OWN_OPTIONS, "maxFile", "maxRank", "customPiece1"]
        if (guess := suggest(unknown[1], known)).endswith("?"):
            return guess
    return "Correct it in variants.ini."


def _position(fen: str, moves: Sequence[str]) -> str:
    return f"position fen {fen} moves {' '.join(moves)}" if moves else f"position fen {fen}"


def from_centipawns(value: int) -> int:
    return round(value * _PAWN / 100)


def to_centipawns(score: int) -> int:
    return round(score * 100 / _PAWN)
