"""A dreamer as a UCI engine."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from daydream._errors import DaydreamError, suggest
from daydream._seeds import stream
from daydream.dream.turns import take_turn
from daydream.game.games import Game, new_game
from daydream.game.notation import read_placement
from daydream.game.players import random_move
from daydream.game.rules import Rules
from daydream.model.dreamer import Dreamer
from daydream.views.knobs import Knobs
from daydream.views.scenes import Narrator, miss_in_words

# UCI has no type for fractions, so these are strings.
_FRACTIONS = {
    "Forgetting": "forgetting",
    "Dreaminess": "dreaminess",
    "Temperature": "temperature",
    "SoftCap": "soft_cap",
}
_SPINS = {"ResampleCap": ("resample_cap", 1, 1000), "Seed": ("seed", 0, 2**31 - 1)}
_UNSET = ("none", "<empty>", "")
_FEN = re.compile(r"\S+ [wb]( \S+( \S+( \d{1,4}( \d{1,4})?)?)?)?")
_NO_HISTORY = (
    "This position comes with no moves from the start, and moves are all that the dreamer can read. "
    "It plays a random legal move. Send the game from its first move to hear it dream."
)


def serve_uci(dreamer: Dreamer, knobs: Knobs, lines: Iterable[str], say: Callable[[str], None]) -> None:
    """Answer commands until "quit" or the end of `lines`."""
    session = _Session(dreamer, knobs, say)
    for line in lines:
        command, *words = line.split() or [""]
        if command == "quit":
            break
        try:
            session.obey(command, words)
        except DaydreamError as error:
            say(f"info string {error}")


class _Session:
    def __init__(self, dreamer: Dreamer, knobs: Knobs, say: Callable[[str], None]) -> None:
        self.dreamer, self.rules, self.knobs, self.say = dreamer, dreamer.rules, knobs, say
        self.random = stream(knobs.seed, "uci")
        self.position = ["startpos"]
        self.withheld: str | None = None  # the answer to an endless search, which must wait for "stop"

    def obey(self, command: str, words: list[str]) -> None:
        match command:
            case "uci":
                self._introduce()
            case "isready":
                self.say("readyok")
            case "setoption":
                name, _, value = " ".join(words[1:]).partition(" value")
                self._set(name, value.strip())
            case "ucinewgame":
                self.position = ["startpos"]
            case "position":
                self.position = words
            case "go":
                self._answer()
                self.withheld = self._choose(words)
                if not {"infinite", "ponder"} & set(words):
                    self._answer()
            case "stop" | "ponderhit":
                self._answer()
            case "" | "debug" | "register":
                pass
            case _:
                raise DaydreamError(f'"{command}" is not a UCI command. Send uci, position, go or quit.')

    def _introduce(self) -> None:
        self.say(f"id name Daydream {self.rules.name}")
        self.say("id author the Daydream project")
        for name, field in _FRACTIONS.items():
            if field == "forgetting" and not self.dreamer.has_beliefs:
                continue
            self.say(f"option name {name} type string default {str(getattr(self.knobs, field)).lower()}")
        for name, (field, least, most) in _SPINS.items():
            self.say(
                f"option name {name} type spin default {getattr(self.knobs, field)} min {least} max {most}"
            )
        self.say(f"option name UCI_Variant type combo default {self.rules.name} var {self.rules.name}")
        self.say("uciok")

    def _set(self, given: str, value: str) -> None:
        names = [*_FRACTIONS, *_SPINS, "UCI_Variant"]
        name = next((name for name in names if name.lower() == given.lower()), None)
        if name is None:
            raise DaydreamError(f'There is no option "{given}". {suggest(given, names)}')
        if name in _SPINS:
            field, least, most = _SPINS[name]
            if not re.fullmatch(r"[0-9]{1,10}", value) or not least <= int(value) <= most:
                raise DaydreamError(f'{name} is "{value}". Give a whole number from {least} to {most}.')
            self.knobs = replace(self.knobs, **{field: int(value)})
            if name == "Seed":
                self.random = stream(self.knobs.seed, "uci")
        elif name in _FRACTIONS:
            try:
                number = None if value.lower() in _UNSET and name != "Temperature" else float(value)
            except ValueError:
                raise DaydreamError(f'{name} is "{value}". Give a number, such as 0.5.') from None
            knobs = replace(self.knobs, **{_FRACTIONS[name]: number})  # type: ignore[arg-type]
            # Each raises for a value out of range, also one that the dreaminess hides for now.
            knobs.sampling(self.dreamer)
            replace(knobs, dreaminess=None).sampling(self.dreamer)
            self.knobs = knobs
        elif value != self.rules.name:
            raise DaydreamError(
                f'This model plays only {self.rules.name}. Start a model of "{value}" instead.'
            )

    def _answer(self) -> None:
        if self.withheld:
            self.say(f"bestmove {self.withheld}")
        self.withheld = None

    def _choose(self, words: list[str]) -> str:
        """Whatever is wrong with the position, a search has an answer."""
        try:
            move = self._search(words)
        except DaydreamError as error:
            self.say(f"info string {error}")
            return "(none)"
        self.say(f"info depth 1 pv {move}")
        return move

    def _search(self, words: list[str]) -> str:
        start, _, moves = " ".join(self.position).partition(" moves")
        root = _root(self.rules, start)
        # The en passant square and the clocks do not make a start position another one.
        has_history = root.fen.split()[:3] == new_game(self.rules).fen.split()[:3]
        narrator = Narrator(self.rules, moves.split()) if has_history else None
        game = narrator.game if narrator else root.extend(moves.split())
        if not game.legal:
            raise DaydreamError("The game is over: there is no legal move.")
        wanted = [move for move in game.legal if move in words]  # searchmoves
        if narrator is None:
            self.say(f"info string {_NO_HISTORY}")
            return wanted[self.random.integers(len(wanted))] if wanted else random_move(game, self.random)
        sampling = self.knobs.sampling(self.dreamer)
        ply = narrator.play(take_turn(self.dreamer, game, sampling, self.knobs.resample_cap, self.random))
        for miss in ply["misses"]:
            self.say(f"info string near-miss {miss_in_words(miss)}")
        if wanted and ply["move"] not in wanted:
            return max(zip(self.dreamer.probabilities(moves.split(), wanted), wanted, strict=True))[1]
        if ply["forced"]:
            self.say(
                f"info string forced: no legal move in {ply['attempts']} attempts, so this one is random"
            )
        return ply["move"]


def _root(rules: Rules, start: str) -> Game:
    """The game that "startpos" or "fen ..." names."""
    if start == "startpos":
        return new_game(rules)
    fen = start.removeprefix("fen ")
    try:
        grid, board = read_placement(fen)
    except ValueError:
        grid, board = None, ""
    known = set(board.lower()) <= {*rules.pieces, *read_placement(rules.start_fen)[1], "."}
    king = rules.letter("king")
    kings = not king or board.count(king) == board.count(king.upper()) == 1
    if not (grid == rules.grid and known and kings and (_FEN.fullmatch(fen) or fen == rules.start_fen)):
        raise DaydreamError(
            f'"{start}" is not a position of {rules.name}. Send "position startpos moves ...".'
        )
    return new_game(rules, fen=fen)
