"""The sample games of a balance.json, as the page's board takes them."""

from typing import Any

from daydream.game.notation import read_placement
from daydream.game.pgn import write_game
from daydream.game.rules import Rules
from daydream.game.san import to_san
from daydream.reports.drawing.glyphs import army
from daydream.reports.scenes import GameSerializer, Scene


def sample_set(result: dict[str, Any]) -> tuple[Scene, dict[str, Any]]:
    """What the page's script needs of one tier, and the drawings of its pieces."""
    rules = Rules.from_stored(result["samples"]["rules"])
    grid = rules.grid
    board = {
        "files": grid.files,
        "ranks": grid.ranks,
        "squares": [grid.name(square) for square in range(grid.squares)],
        "start": read_placement(rules.start_fen)[1],
        "pieces": {letter: piece.name for letter, piece in rules.pieces.items()},
    }
    games = [_game(rules, result, game) for game in result["samples"]["games"]]
    return {"tier": result["tier"], "board": board, "games": games}, army(rules)


def _game(rules: Rules, result: dict[str, Any], game: dict[str, Any]) -> Scene:
    moves = game["moves"].split()
    narrator = GameSerializer(rules)
    positions = [narrator.position()]
    plies = []
    for move, san in zip(moves, to_san(rules, moves), strict=True):
        plies.append(narrator.ends(move) | {"san": san})
        narrator.push(move)
        positions.append(narrator.position())
    unit = "simulations" if result["player"]["kind"] == "alphazero" else "nodes"
    player = f"{result['player']['name']}, {game['nodes']:,} {unit} a move"
    tags = {
        "Event": f"Daydream balance: {result['tier']}",
        "Round": str(game["game"] + 1),
        "White": player,
        "Black": player,
        "Termination": game["ending"],
    }
    return {
        "result": game["result"],
        "ending": game["ending"].replace("_", " "),
        "player": player,
        "positions": positions,
        "plies": plies,
        "pgn": write_game(rules, moves, game["result"], tags),
    }
