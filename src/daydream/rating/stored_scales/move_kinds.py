"""The features that say what kind of move each legal move of standard chess is, whatever its value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.game.notation import read_placement

_PIECES = {"knight": "N", "bishop": "B", "rook": "R", "queen": "Q", "king": "K"}
_PIECE_VALUES = np.zeros(128, np.int8)  # in pawns, by a piece's letter
_PIECE_VALUES[list(b"pnbrqPNBRQ")] = [1, 3, 3, 5, 9] * 2


def move_kinds(turns: pa.Table) -> dict[str, np.ndarray]:
    """Return an array [moves] for each feature, from the rows that `eligible` gives.

    Black's turns are mirrored, so the mover is always White. A square is a pair of its rank and its file.
    """
    turn = np.repeat(np.arange(len(turns)), turns["options"].to_numpy())
    is_black = turns["ply"].to_numpy() % 2 == 1
    boards = _boards(turns["fen"].to_pylist(), is_black)
    origin, target = _origins_and_targets(pc.list_flatten(turns["moves"]).to_pylist(), is_black[turn])
    _, last_target = _origins_and_targets(turns["previous"].fill_null("a1a1").to_pylist(), is_black)
    has_previous = turns["previous"].is_valid().to_numpy()[turn]

    def at(planes: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return planes[turn, squares[:, 0], squares[:, 1]]

    def king(letter: str) -> np.ndarray:
        return np.column_stack(np.divmod((boards.reshape(-1, 64) == ord(letter)).argmax(1), 8))[turn]

    mover = at(boards, origin)
    pawn = mover == ord("P")
    mover_value = _PIECE_VALUES[mover]
    victim_value = _PIECE_VALUES[at(boards, target)]
    advance, sideways = (target - origin).T
    hit_by_pawn = _diagonally_below(boards, b"p")
    return {
        name: values.astype(np.int8)
        for name, values in {
            **{name: mover == ord(letter) for name, letter in _PIECES.items()},
            "capture": victim_value > 0,
            "piece_capture": victim_value > 1,
            "pawn_takes": pawn & (sideways != 0),
            "takes_its_like": at(boards, target) == mover + (ord("a") - ord("A")),
            "takes_more": victim_value > mover_value,
            "takes_less": (victim_value > 0) & (victim_value < mover_value),
            "takes_last_mover": has_previous & (_distance(target, last_target[turn]) == 0),
            "from_last_move": has_previous * _distance(target, last_target[turn]),
            "from_enemy_king": _distance(target, king("k")),
            "from_centre": np.abs(2 * target[:, 1] - 7) // 2,
            "target_rank": target[:, 0],
            "advance": advance,
            "retreat": advance < 0,
            "length": _distance(origin, target),
            "castling": (mover == ord("K")) & (np.abs(sideways) == 2),
            "development": (origin[:, 0] == 0) & (mover_value == 3),
            "into_pawn_attack": at(hit_by_pawn, target),
            "out_of_pawn_attack": ~pawn & at(hit_by_pawn, origin),
            "pawn_threat": pawn & (sideways == 0) & at(_diagonally_below(boards, b"nbrq"), target),
            "king_shelter_pawn": pawn & (_distance(origin, king("K")) == 1),
            "edge_pawn": pawn & (origin[:, 1] % 7 == 0),
        }.items()
    }


def _boards(fens: list[str], is_black: np.ndarray) -> np.ndarray:
    """Return [turns, ranks, files], with the ASCII code of what stands on each square."""
    placements = (read_placement(fen)[1] for fen in fens)
    text = "".join(one.swapcase() if swap else one for one, swap in zip(placements, is_black, strict=True))
    boards = np.frombuffer(text.encode(), np.uint8).reshape(-1, 8, 8)
    return np.where(is_black[:, None, None], boards[:, ::-1], boards)


def _origins_and_targets(moves: list[str], is_black: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the moves' origins and their targets, each as [moves, 2]."""
    characters = np.array(moves, "S4").view(np.int8).reshape(-1, 2, 2)  # a promotion's letter is cut off
    squares = characters[..., ::-1] - np.array([ord("1"), ord("a")], np.int8)
    squares[is_black, :, 0] = 7 - squares[is_black, :, 0]
    return squares[:, 0], squares[:, 1]


def _distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the number of king's steps between two squares."""
    return np.abs(one - other).max(1)


def _diagonally_below(boards: np.ndarray, letters: bytes) -> np.ndarray:
    """Mark the squares that lie one step diagonally below any of these pieces.

    A black pawn attacks such squares, and from such a square a white pawn attacks the piece.
    """
    padded = np.pad(np.isin(boards, list(letters)), ((0, 0), (0, 1), (1, 1)))
    return padded[:, 1:, 2:] | padded[:, 1:, :-2]
