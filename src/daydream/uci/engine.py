"""A dreamer as a UCI engine."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import asdict, replace

from daydream.evaluation.turns import take_turns
from daydream.game.games import Game, GeneratorGame
from daydream.game.movegen.tables import symbols
from daydream.game.rules import Backend, Rules
from daydream.game.search.evaluation import PAWN, build_weights
from daydream.model.dreamer import Dreamer
from daydream.model.protocol import DecodeState
from daydream.model.sampling import PLAIN, Sampling
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.scenes import GameSerializer, miss_in_words
from daydream.uci.positions import Position, read_position
from daydream.uci.protocol import CUSTOMARY, FRACTIONS, NO_SEED, SPINS, Say, introduction, read_command
from daydream.util.errors import DaydreamError, suggest
from daydream.util.seeds import stream

_UNSET = ("none", "<empty>", "")
_OPTION = re.compile(r"(?:^| )name (?P<name>.+?)(?: value(?: (?P<value>.*))?)?$")


def serve_uci(
    dreamer: Dreamer,
    knobs: SamplingOptions,
    lines: Iterable[str],
    say: Say,
    greeting: list[str] | None = None,
) -> None:
    """Answer commands until "quit" or the end of `lines`. `greeting` is the answer to "uci"."""
    about = dreamer.description
    greeting = greeting or introduction(dreamer.rules.name, about, dreamer.has_beliefs, asdict(knobs))
    session = _Session(dreamer, knobs, say, greeting)
    for line in lines:
        command, words = read_command(line)
        if command == "quit":
            break
        try:
            session.obey(command, words)
        except DaydreamError as error:
            session.tell(str(error))


class _Session:
    def __init__(self, dreamer: Dreamer, knobs: SamplingOptions, say: Say, greeting: list[str]) -> None:
        self.dreamer = dreamer
        self.rules = dreamer.rules
        self.knobs = knobs
        self.say = say
        self.greeting = greeting
        self.random = stream(knobs.seed, "uci")
        self.position = ["startpos"]
        self.withheld: str | None = None  # the answer to an endless search, which must wait for "stop"
        self.narrator = GameSerializer(self.rules)
        self.root: str | None = None  # the FEN that the narrator's game began with
        self.worth = _worth(self.rules)
        self._warm_up()

    def obey(self, command: str, words: list[str]) -> None:
        match command:
            case "uci":
                for line in self.greeting:
                    self.say(line)
            case "isready":
                self.say("readyok")
            case "setoption":
                if not (option := _OPTION.search(" ".join(words))):
                    raise DaydreamError('This names no option. Send "setoption name NAME value VALUE".')
                self._set(option["name"], option["value"] or "")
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
            case "" if words:
                raise DaydreamError(f'"{words[0]}" is not a UCI command. Send uci, position, go or quit.')

    def tell(self, text: str) -> None:
        self.say(f"info string {' '.join(text.split())}")

    def _warm_up(self) -> None:
        """The clock starts right after "readyok", so what is compiled or measured once comes first."""
        game = self.narrator.game
        self.dreamer.sample([], seed=0)
        if self.dreamer.has_beliefs:
            self.dreamer.belief(game.legal[:1], forgetting=1, seed=0)
        if self.dreamer.takes_set_ups:
            self.dreamer.decode_state_from(game.fen)

    def _set(self, given: str, value: str) -> None:
        names = [*FRACTIONS, *SPINS, "UCI_Variant", "UCI_EngineAbout", *CUSTOMARY]
        name = next((name for name in names if name.lower() == given.lower()), None)
        if name is None:
            raise DaydreamError(f'There is no option "{given}". {suggest(given, names)}')
        if name in SPINS:
            field, least, most = SPINS[name]
            if not re.fullmatch(r"-?[0-9]{1,10}", value) or not least <= int(value) <= most:
                raise DaydreamError(f'{name} is "{value}". Give a whole number from {least} to {most}.')
            whole = secrets.randbelow(most) if int(value) == NO_SEED else int(value)
            self.knobs = replace(self.knobs, **{field: whole})
            if name == "Seed":
                self.random = stream(self.knobs.seed, "uci")
        elif name in FRACTIONS:
            try:
                number = None if value.lower() in _UNSET and name != "Temperature" else float(value)
            except ValueError:
                raise DaydreamError(f'{name} is "{value}". Give a number, such as 0.5.') from None
            knobs = replace(self.knobs, **{FRACTIONS[name]: number})  # type: ignore[arg-type]
            # Each raises for a value out of range, also one that the dreaminess hides for now.
            knobs.sampling(self.dreamer)
            replace(knobs, dreaminess=None).sampling(self.dreamer)
            self.knobs = knobs
        elif name == "UCI_Variant" and value.lower() != self.rules.name.lower():
            raise DaydreamError(
                f'This model plays only {self.rules.name}. Start a model of "{value}" instead.'
            )

    def _answer(self) -> None:
        if self.withheld:
            self.say(f"bestmove {self.withheld}")
        self.withheld = None

    def _choose(self, words: list[str]) -> str:
        """Whatever is wrong with the position, a search has a score and an answer."""
        try:
            position = read_position(self.rules, self.position)
            if position.skipped:
                self.tell(f"Skipped in the position, as no part of UCI: {' '.join(position.skipped)}")
            game = self._follow(position)
            if not game.legal:
                self.tell("The game is over: there is no legal move.")
                self.say(f"info depth 0 score {'mate 0' if _is_lost(game) else 'cp 0'}")
                return "(none)"
            listed = words[words.index("searchmoves") :] if "searchmoves" in words else []
            move = self._move(position, [move for move in game.legal if move in listed])
            score = self._score(self._follow(position._replace(moves=[*position.moves, move])))
        except DaydreamError as error:
            self.tell(str(error))
            self.say("info depth 0 score cp 0")
            return "(none)"
        self.say(f"info depth 1 score {score} pv {move}")
        return move

    def _follow(self, position: Position) -> Game:
        """A client sends the whole game each turn. Where the engine serves it, a replay costs a clock."""
        known = self.narrator.game.moves
        if position.fen != self.root or position.moves[: len(known)] != known:
            self.narrator = GameSerializer(self.rules, fen=position.fen)
            self.root = position.fen
        for move in position.moves[len(self.narrator.game.moves) :]:
            self.narrator.push(move)
        return self.narrator.game

    def _move(self, position: Position, wanted: list[str]) -> str:
        game = self.narrator.game
        sampling = self.knobs.sampling(self.dreamer)
        try:
            cursor = self._cursor(position, sampling)
        except DaydreamError as error:
            self.tell(f"{error} It plays a random legal move. Send the game from its first move instead.")
            choices = wanted or game.legal
            return choices[self.random.integers(len(choices))]
        [turn] = take_turns(cursor, [0], [game], [self.random], sampling, self.knobs.resample_cap)
        for miss in self.narrator.play(turn)["misses"]:
            self.tell(f"near-miss {miss_in_words(miss)}")
        if wanted and turn.move not in wanted:
            return wanted[cursor.score([0], [wanted], PLAIN)[0].argmax()]
        if turn.forced:
            self.tell(f"forced: no legal move in {len(turn.attempts)} attempts, so this one is random")
        return turn.move

    def _cursor(self, position: Position, sampling: Sampling) -> DecodeState:
        if position.fen is None:
            return self.dreamer.decode_state(position.moves, sampling=sampling)
        return self.dreamer.decode_state_from(position.fen, position.moves)

    def _score(self, game: Game) -> str:
        """For the side that has just moved. A dreamer judges no position, so this counts material."""
        if not game.legal:
            return "mate 1" if _is_lost(game) else "cp 0"
        for_white = sum(self.worth.get(symbol, 0) for symbol in game.board)
        return f"cp {-for_white if game.white_to_move else for_white}"


def _is_lost(game: Game) -> bool:
    """By the side to move."""
    outcome = game.outcome()
    return outcome is not None and outcome.result == ("0-1" if game.white_to_move else "1-0")


def _worth(rules: Rules) -> dict[str, int]:
    """In centipawns for White. Where only the engine knows how pieces move, each counts as a pawn."""
    worth = dict.fromkeys(rules.pieces, PAWN)
    if rules.backend is not Backend.ENGINE:
        game = GeneratorGame(rules)
        by_code = build_weights(game.tables, game.position)["worth"]
        worth = {letter: int(by_code[symbols(rules).index(letter)]) for letter in rules.pieces}
    return {letter.upper(): value for letter, value in worth.items()} | {
        letter: -value for letter, value in worth.items()
    }
