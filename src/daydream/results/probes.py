"""probe.json, edits.json and checkpoints.json, which say whether a model holds a board and uses it.

A *probe* is a linear map from a network's activations to what stands on each square.
"""

from typing import Any, Literal

from daydream.formats.probe import upgrade_probe_report
from daydream.results.base import DreamerDescription, Proportion, Result, ResultFile


class BoardScores(Result):
    """How well the boards of validation games were read."""

    squares: Proportion
    """The share of squares that were read right."""
    changed_squares: Proportion | None = None
    """The same share among the squares that differ from the start position, if there are any."""
    whole_board: Proportion
    """The share of positions in which every square was read right."""


class ColourFrameScores(Result):
    """The scores of a probe that has one map for both sides to move, under two ways of naming colours."""

    white_or_black: BoardScores
    """The probe says whether a piece is White's or Black's."""
    mine_or_theirs: BoardScores
    """The probe says whether a piece belongs to the side to move."""


class NetworkScores(BoardScores):
    """How well probes read the board from one network.

    Every key but `layers` is about the probe that is kept: that of the memory, or else of the best layer.
    """

    layers: dict[str, BoardScores]
    """The scores of a probe on each activation, by its name, such as `layer.0` or `memory`."""
    frames: ColourFrameScores
    """The scores with one map for both sides to move, in place of a map for each."""
    by_square: dict[str, Proportion]
    """For each square, the share of positions in which it was read right."""
    by_piece: dict[str, Proportion]
    """For each piece's letter, and `.` for none, the share of the squares holding it that were read right."""
    by_ply: dict[str, Proportion]
    """For each band of plies, such as `10-19`, the share of squares that were read right."""


class ChangedSquareAccuracies(Result):
    """The share of squares read right among those that differ from the start position, or null if none do."""

    majority_accuracy: float | None
    """The share that always guessing a square's commonest content gets right."""
    untrained_accuracy: float | None
    """The share that the probe of an untrained network gets right."""
    accuracy: float | None
    """The share that the probe of the model gets right."""


class NearMissTally(Result):
    """How many near-misses are legal on the board that the model believed in."""

    legal_as_believed: int
    """The near-misses that are legal on the believed board."""
    judged: int
    """All the near-misses that were judged. None can be, in a rule set that runs on the engine."""
    share: float | None
    """The first count divided by the second, or null if none was judged."""


class BelievedNearMisses(NearMissTally):
    """How many of the gate's near-misses are legal on the believed board, in all and by reason."""

    by_reason: dict[str, NearMissTally]
    """The same counts for each reason, with the commonest reason first."""


class ProbedPositionCounts(Result):
    """How many positions the probes were fitted and scored on."""

    fitted: int
    """The positions of training games that they were fitted on."""
    unseen: int
    """The positions of validation games that they were scored on."""


class ProbeReport(ResultFile):
    """How well a linear probe reads the board from a model, and from an untrained network of its shape."""

    FILE_NAME = "probe.json"

    model: str
    """The hash of the model's weights."""
    trained_on_boards: bool
    """Whether training had board targets. If it had, the probe does not show that a board emerged unasked."""
    reads: Literal["memory", "hidden state"]
    """What the probe reads the board from."""
    layer: int
    """The layer that the probe reads. Layer 0 is the embedding, and a probe on the memory also has 0."""
    untrained_layer: int
    """The layer that the probe of the untrained network reads."""
    positions: ProbedPositionCounts
    """How many positions were used."""
    accuracy: float
    """The share of squares that the probe reads right."""
    untrained_accuracy: float
    """The same share for the untrained network."""
    majority_accuracy: float
    """The same share for always guessing a square's commonest content."""
    changed_squares: ChangedSquareAccuracies
    """Those three shares among the squares that differ from the start position, which is the harder test."""
    trained: NetworkScores | None = None
    """All the scores of the model. The first release did not record them."""
    untrained: NetworkScores | None = None
    """All the scores of the untrained network. The first release did not record them."""
    majority: BoardScores | None = None
    """The scores of always guessing a square's commonest content. The first release did not record them."""
    own_memory: BoardScores | None = None
    """The scores of the model's [own belief](dreams.md#the-believed-board), if it has one."""
    near_misses: BelievedNearMisses
    """How many of the gate's near-misses are legal on the board that the model believed in."""
    untrained_near_misses: BelievedNearMisses
    """The same near-misses on the boards read from the untrained network. Even those make some legal."""

    @classmethod
    def upgrade(cls, content: dict[str, Any]) -> dict[str, Any]:
        return upgrade_probe_report(content)


class EditScores(Result):
    """How well a model's moves, at temperature 1, suit the edited board. Each is a mean over positions."""

    legal: Proportion
    """The share of five samples that are legal on the edited board."""
    probability: Proportion
    """The probability that the model gives to the moves that are legal there."""
    opened: Proportion
    """The share of that probability which is on moves that only the edit makes legal."""


class EditComparison(Result):
    """The scores of one kind of edit, beside those of two controls. All are judged on the edited board."""

    edited: EditScores
    """The scores of the model with the edit."""
    unedited: EditScores
    """The scores of the model as it is."""
    unrelated: EditScores
    """The scores of the model with another of the mover's pieces taken away instead."""
    gain_over_unedited: EditScores
    """`edited` less `unedited`, position by position. These rates run from -1 to 1."""
    gain_over_unrelated: EditScores
    """`edited` less `unrelated`, position by position. These rates run from -1 to 1."""


class ScaledEditComparison(EditComparison):
    """The scores of removing a piece by subtracting one multiple of the probe's unit direction."""

    scale: int | float
    """The multiple."""


class EditsReport(ResultFile):
    """Whether a model's moves follow a change to the board inside it."""

    FILE_NAME = "edits.json"

    model: str
    """The hash of the model's weights."""
    dreamer: DreamerDescription
    """What kind of model was edited."""
    method: Literal["memory", "probe directions"]
    """Whether slots of the memory were overwritten, or probe directions were subtracted from the layers."""
    layers: list[int] | None = None
    """The layers that directions were subtracted from."""
    scale: int | float | None = None
    """The multiple of the directions that did best on training games. The key `edits` is at this scale."""
    edits: dict[str, EditComparison]
    """The scores by kind of edit: `remove`, and on a memory also `move`, `recolour` and `add`."""
    scales: list[ScaledEditComparison] | None = None
    """The scores of `remove` at each multiple that was tried."""


class GatesAtSquare(Result):
    """The mean of each [gate](model.md#memory), from 0 to 1, at one of the squares that a move names."""

    query: float
    """The share of the reading that goes to this square's slot."""
    erase: float
    """How far the slot is cleared."""
    write: float
    """How far the slot is replaced by what was read, plus the move's own value."""


class GateMeans(Result):
    """What one recurrence does with a move, on average over unseen games."""

    origin: GatesAtSquare
    """Its gates at the move's origin."""
    target: GatesAtSquare
    """Its gates at the move's target."""


class CheckpointScores(BoardScores):
    """The legal rate and the probe's scores at one step of training."""

    step: int
    """The number of optimizer steps taken."""
    legal_rate: Proportion
    """The share of attempts that were legal, at temperature 0.9, in the first 60 plies of unseen games."""
    probed: str
    """The activation that the probe reads, such as `layer.2` or `memory`."""
    gates: dict[str, GateMeans] | None = None
    """The gates of each recurrence, by the layer's name. A GPT has none."""


class CheckpointCurve(ResultFile):
    """How the legal rate and the probe's accuracy grew during training."""

    FILE_NAME = "checkpoints.json"

    model: str
    """The hash of the final model's weights."""
    steps: list[CheckpointScores]
    """A row for each checkpoint that was kept, in order, and then one for the final model."""
