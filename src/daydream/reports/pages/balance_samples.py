"""The sample games of a balance.json, in the form in which the balance page's script takes them."""

from typing import NamedTuple, TypedDict

from daydream.game.notation import read_placement
from daydream.game.pgn import write_game
from daydream.game.rules import Rules
from daydream.game.san import to_san
from daydream.reports.drawing.glyphs import Glyph, glyphs_of
from daydream.reports.serializer import GameSerializer, PageData
from daydream.results.balance import Balance, BalanceSampleGame, BalanceSamples


class SampleBoardData(TypedDict):
    """What the script needs in order to draw a rule set's board."""

    files: int
    ranks: int
    squares: list[str]  # the squares' names
    start: str  # the start position, with a character for each square
    pieces: dict[str, str]  # the pieces' names, by letter


class SampleGameData(TypedDict):
    """What the script needs in order to step through a game and to save it."""

    result: str
    ending: str
    player: str  # the player and its budget, in words
    positions: list[PageData]  # the start position, and the position after each ply
    plies: list[PageData]
    pgn: str


class SampleTierData(TypedDict):
    """All that the script needs for one tier."""

    tier: str
    board: SampleBoardData
    games: list[SampleGameData]


class TierSamples(NamedTuple):
    """One tier's part of the page's viewer of sample games."""

    script_data: SampleTierData
    glyphs: dict[str, Glyph]  # the drawings of its pieces, by letter


def prepare_samples(balance: Balance, samples: BalanceSamples) -> TierSamples:
    """Replay the sample games of a balance.json, under the rule set that is stored with them."""
    rules = Rules.from_stored(samples.rules)
    grid = rules.grid
    _, start_board = read_placement(rules.start_fen)
    board = SampleBoardData(
        files=grid.files,
        ranks=grid.ranks,
        squares=[grid.name(square) for square in range(grid.squares)],
        start=start_board,
        pieces={letter: piece.name for letter, piece in rules.pieces.items()},
    )
    games = [_serialize_game(rules, balance, game) for game in samples.games]
    return TierSamples(SampleTierData(tier=balance.tier, board=board, games=games), glyphs=glyphs_of(rules))


def _serialize_game(rules: Rules, balance: Balance, game: BalanceSampleGame) -> SampleGameData:
    moves = game.moves.split()
    serializer = GameSerializer(rules)
    positions = [serializer.position()]
    plies = []
    for move, san in zip(moves, to_san(rules, moves), strict=True):
        plies.append(serializer.move_squares(move) | {"san": san})
        serializer.push(move)
        positions.append(serializer.position())

    player = f"{balance.player.name}, {game.nodes:,} {balance.player.budget_unit} a move"
    pgn_tags = {
        "Event": f"Daydream balance: {balance.tier}",
        "Round": str(game.game + 1),
        "White": player,
        "Black": player,
        "Termination": game.ending,
    }
    return SampleGameData(
        result=game.result,
        ending=game.ending.replace("_", " "),
        player=player,
        positions=positions,
        plies=plies,
        pgn=write_game(rules, moves, game.result, pgn_tags),
    )
