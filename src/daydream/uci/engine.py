"""Answers UCI commands with a dreamer's moves."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import asdict, replace

from daydream.evaluation.turns import take_turns
from daydream.game.games import Game, GeneratorGame
from daydream.game.movegen.piece_codes import symbols_by_code
from daydream.game.rules import Backend, Rules
from daydream.game.search.evaluation import PAWN, build_weights
from daydream.model.dreamer import Dreamer
from daydream.model.protocol import DecodeState
from daydream.model.sampling import PLAIN, Sampling
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.serializer import GameSerializer, near_miss_in_words
from daydream.uci.positions import UciPosition, read_position
from daydream.uci.protocol import (
    FRACTION_OPTIONS,
    IGNORED_OPTIONS,
    INTEGER_OPTIONS,
    NO_SEED,
    Say,
    greeting_lines,
    read_command,
)
from daydream.util.errors import DaydreamError, suggest
from daydream.util.seeds import stream

_WORDS_FOR_UNSET = ("none", "<empty>", "")
_SETOPTION = re.compile(r"(?:^| )name (?P<name>.+?)(?: value(?: (?P<value>.*))?)?$")


def serve_uci(
    dreamer: Dreamer,
    options: SamplingOptions,
    lines: Iterable[str],
    say: Say,
    greeting: list[str] | None = None,
) -> None:
    """Answer commands until "quit" or the end of `lines`. `greeting` is the answer to "uci"."""
    if not greeting:
        greeting = greeting_lines(
            dreamer.rules.name, dreamer.description, dreamer.has_beliefs, asdict(options)
        )
    session = _UciSession(dreamer, options, say, greeting)
    for line in lines:
        command, words = read_command(line)
        if command == "quit":
            break
        try:
            session.handle(command, words)
        except DaydreamError as error:
            session.send_info(str(error))


class _UciSession:
    """The state that lasts between one client's commands."""

    def __init__(self, dreamer: Dreamer, options: SamplingOptions, say: Say, greeting: list[str]) -> None:
        self._dreamer = dreamer
        self._rules = dreamer.rules
        self._options = options
        self._say = say
        self._greeting = greeting
        self._random = stream(options.seed, "uci")
        self._position_words = ["startpos"]
        self._pending_move: str | None = None  # After "go infinite", the answer must wait for "stop".
        self._serializer = GameSerializer(self._rules)
        self._first_fen: str | None = None  # The FEN that the serializer's game began with.
        self._piece_values = _piece_values(self._rules)
        self._warm_up()

    def handle(self, command: str, words: list[str]) -> None:
        match command:
            case "uci":
                for line in self._greeting:
                    self._say(line)
            case "isready":
                self._say("readyok")
            case "setoption":
                option = _SETOPTION.search(" ".join(words))
                if not option:
                    raise DaydreamError('This names no option. Send "setoption name NAME value VALUE".')
                self._set_option(option["name"], option["value"] or "")
            case "ucinewgame":
                self._position_words = ["startpos"]
            case "position":
                self._position_words = words
            case "go":
                self._send_pending_move()
                self._pending_move = self._search(words)
                if not {"infinite", "ponder"} & set(words):
                    self._send_pending_move()
            case "stop" | "ponderhit":
                self._send_pending_move()
            case "" if words:
                raise DaydreamError(f'"{words[0]}" is not a UCI command. Send uci, position, go or quit.')

    def send_info(self, text: str) -> None:
        self._say(f"info string {' '.join(text.split())}")

    def _warm_up(self) -> None:
        """Do all that is compiled or measured once. The client's clock starts right after "readyok"."""
        game = self._serializer.game
        self._dreamer.sample([], seed=0)
        if self._dreamer.has_beliefs:
            self._dreamer.belief(game.legal[:1], forgetting=1, seed=0)
        if self._dreamer.takes_set_ups:
            self._dreamer.decode_state_from(game.fen)

    def _set_option(self, given_name: str, value: str) -> None:
        names = [*FRACTION_OPTIONS, *INTEGER_OPTIONS, "UCI_Variant", "UCI_EngineAbout", *IGNORED_OPTIONS]
        name = next((name for name in names if name.lower() == given_name.lower()), None)
        if name is None:
            raise DaydreamError(f'There is no option "{given_name}". {suggest(given_name, names)}')
        if name in INTEGER_OPTIONS:
            self._set_integer(name, value)
        elif name in FRACTION_OPTIONS:
            self._set_fraction(name, value)
        elif name == "UCI_Variant" and value.lower() != self._rules.name.lower():
            raise DaydreamError(
                f'This model plays only {self._rules.name}. Start a model of "{value}" instead.'
            )

    def _set_integer(self, name: str, value: str) -> None:
        field, least, most = INTEGER_OPTIONS[name]
        if not re.fullmatch(r"-?[0-9]{1,10}", value) or not least <= int(value) <= most:
            raise DaydreamError(f'{name} is "{value}". Give a whole number from {least} to {most}.')
        number = secrets.randbelow(most) if int(value) == NO_SEED else int(value)
        self._options = replace(self._options, **{field: number})
        if name == "Seed":
            self._random = stream(self._options.seed, "uci")

    def _set_fraction(self, name: str, value: str) -> None:
        try:
            number = None if value.lower() in _WORDS_FOR_UNSET and name != "Temperature" else float(value)
        except ValueError:
            raise DaydreamError(f'{name} is "{value}". Give a number, such as 0.5.') from None
        options = replace(self._options, **{FRACTION_OPTIONS[name]: number})  # type: ignore[arg-type]
        # These raise for a value that is out of range, even one that the dreaminess overrides for now.
        options.sampling(self._dreamer)
        replace(options, dreaminess=None).sampling(self._dreamer)
        self._options = options

    def _send_pending_move(self) -> None:
        if self._pending_move:
            self._say(f"bestmove {self._pending_move}")
        self._pending_move = None

    def _search(self, words: list[str]) -> str:
        """Send a score, and return the move to answer with. There is always both, even for a bad position."""
        try:
            position = read_position(self._rules, self._position_words)
            if position.skipped:
                self.send_info(f"Skipped in the position, as no part of UCI: {' '.join(position.skipped)}")
            game = self._game_at(position)
            if not game.legal:
                self.send_info("The game is over: there is no legal move.")
                self._say(f"info depth 0 score {'mate 0' if _mover_has_lost(game) else 'cp 0'}")
                return "(none)"
            listed = words[words.index("searchmoves") :] if "searchmoves" in words else []
            move = self._choose_move(position, [move for move in game.legal if move in listed])
            score = self._score(self._game_at(position._replace(moves=[*position.moves, move])))
        except DaydreamError as error:
            self.send_info(str(error))
            self._say("info depth 0 score cp 0")
            return "(none)"
        self._say(f"info depth 1 score {score} pv {move}")
        return move

    def _game_at(self, position: UciPosition) -> Game:
        """Bring the serializer's game to this position, and return it.

        A client sends the whole game each turn. Replaying it would be slow where the engine lists the moves.
        """
        known_moves = self._serializer.game.moves
        if position.fen != self._first_fen or position.moves[: len(known_moves)] != known_moves:
            self._serializer = GameSerializer(self._rules, fen=position.fen)
            self._first_fen = position.fen
        for move in position.moves[len(self._serializer.game.moves) :]:
            self._serializer.push(move)
        return self._serializer.game

    def _choose_move(self, position: UciPosition, search_moves: list[str]) -> str:
        """Take the dreamer's turn, and report its near-misses.

        If `search_moves` lists any, pick one of those.
        """
        game = self._serializer.game
        sampling = self._options.sampling(self._dreamer)
        try:
            decode_state = self._decode_state(position, sampling)
        except DaydreamError as error:
            self.send_info(
                f"{error} It plays a random legal move. Send the game from its first move instead."
            )
            choices = search_moves or game.legal
            return choices[self._random.integers(len(choices))]
        [turn] = take_turns(decode_state, [0], [game], [self._random], sampling, self._options.resample_cap)
        for miss in self._serializer.play(turn)["misses"]:
            self.send_info(f"near-miss {near_miss_in_words(miss)}")
        if search_moves and turn.move not in search_moves:
            [probabilities] = decode_state.score([0], [search_moves], PLAIN)
            return search_moves[probabilities.argmax()]
        if turn.forced:
            self.send_info(f"forced: no legal move in {len(turn.attempts)} attempts, so this one is random")
        return turn.move

    def _decode_state(self, position: UciPosition, sampling: Sampling) -> DecodeState:
        if position.fen is None:
            return self._dreamer.decode_state(position.moves, sampling=sampling)
        return self._dreamer.decode_state_from(position.fen, position.moves)

    def _score(self, game: Game) -> str:
        """Return the score for the side that has just moved.

        A dreamer judges no position, so it is the material.
        """
        if not game.legal:
            return "mate 1" if _mover_has_lost(game) else "cp 0"
        for_white = sum(self._piece_values.get(symbol, 0) for symbol in game.board)
        return f"cp {-for_white if game.white_to_move else for_white}"


def _mover_has_lost(game: Game) -> bool:
    outcome = game.outcome()
    return outcome is not None and outcome.result == ("0-1" if game.white_to_move else "1-0")


def _piece_values(rules: Rules) -> dict[str, int]:
    """Return each symbol's centipawns for White.

    If only the engine knows how pieces move, each counts a pawn.
    """
    values = dict.fromkeys(rules.pieces, PAWN)
    if rules.backend is not Backend.ENGINE:
        game = GeneratorGame(rules)
        value_by_code = build_weights(game.tables, game.position)["value"]
        values = {letter: int(value_by_code[symbols_by_code(rules).index(letter)]) for letter in rules.pieces}
    white = {letter.upper(): value for letter, value in values.items()}
    black = {letter: -value for letter, value in values.items()}
    return white | black
