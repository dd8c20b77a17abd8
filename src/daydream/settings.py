"""Every setting, with its default and its meaning. `config/README.md` is checked against this file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

Seed = Annotated[int, Field(ge=0)]
Speed = Literal["ultrabullet", "bullet", "blitz", "rapid", "classical", "correspondence"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _read_yaml(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name or ""].annotation is not bool:
            raise ValueError(
                f"it is {value}, which is how YAML reads yes, no, on and off. Give a value of the right kind"
            )
        # Nested --config values reach us as strings.
        return None if value in ("null", "None", "~") else value


class EngineSettings(Settings):
    path: str | None = None
    """A large-board Fairy-Stockfish binary. Null uses the one inside pyffish."""
    timeout: float = Field(default=60, gt=0)
    """Seconds to wait for one answer."""


class TrackingSettings(Settings):
    uri: str | None = None
    """An MLflow tracking URI. Null uses `MLFLOW_TRACKING_URI`, or else `results/mlflow.db`."""
    experiment: str = Field(default="daydream", min_length=1)
    """The experiment that holds the runs."""


class SelfPlaySettings(Settings):
    depth: int = Field(default=4, ge=1)
    """The engine's search depth."""
    opening_plies: int = Field(default=6, ge=0)
    """Random plies that open each game."""
    max_plies: int = Field(default=300, ge=1)
    """A game that reaches this length is stopped, with the result `*`."""
    shard_games: int = Field(default=350, ge=1)
    """Games in one job. The corpus does not depend on it."""


class LichessSettings(Settings):
    months: list[Annotated[str, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")]] = Field(
        default=["2018-01"], min_length=1
    )
    """Monthly dumps, as YYYY-MM. Each is a job, and supplies an equal share of the games."""
    url: str = Field(default="https://database.lichess.org/standard", pattern=r"^https?://")
    """The folder that holds the dumps and `sha256sums.txt`."""


class FilterSettings(Settings):
    min_elo: int | None = None
    """Both players are rated at least this. A game without ratings then fails."""
    max_elo: int | None = None
    """Both players are rated at most this."""
    min_plies: int = Field(default=1, ge=1)
    """The shortest game kept."""
    abandoned: bool = True
    """Keep abandoned games."""
    bots: bool = True
    """Keep games with a BOT player."""
    speeds: list[Speed] | None = Field(default=None, min_length=1)
    """Time controls to keep, by Lichess's names. Null keeps all."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_elo is not None and self.max_elo is not None and self.min_elo > self.max_elo:
            raise ValueError("min_elo is above max_elo. Swap them")
        return self


class SharedCorpus(Settings):
    tier: str


class CorpusSettings(Settings):
    source: Literal["selfplay", "lichess"] | Annotated[list[str], Field(min_length=1)] | SharedCorpus = (
        "selfplay"
    )
    """`selfplay`, `lichess`, a file or a list of files, or `{tier: NAME}` for another tier's corpus."""
    games: int | None = Field(default=2000, ge=2)
    """The quota of distinct games. Null takes every game of the files or months."""
    sample: bool = False
    """Read files or months to their end and keep a seeded sample, instead of the first games."""
    validation: float = Field(default=0.1, gt=0, lt=1)
    """The share of games held out of training."""
    seed: Seed = 1
    """Seeds self-play, the sample and the split."""
    selfplay: SelfPlaySettings = SelfPlaySettings()
    lichess: LichessSettings = LichessSettings()
    filter: FilterSettings = FilterSettings()

    @field_validator("source", mode="before")
    @classmethod
    def _one_file(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) and ("." in value or "/" in value) else value

    @model_validator(mode="after")
    def _finite(self) -> Self:
        if self.games is None and (self.source == "selfplay" or self.sample):
            raise ValueError("self-play and sampling need a number of games. Set games")
        return self


class ModelSettings(Settings):
    layers: list[Literal["attention", "recurrence"]] = Field(
        default=["recurrence", "recurrence"], min_length=1
    )
    """What mixes earlier positions into each layer, from the input up."""
    width: int = Field(default=128, ge=4)
    """The size of the hidden state."""
    heads: int = Field(default=4, ge=1)
    """Heads in an attention layer."""
    mlp_ratio: int = Field(default=4, ge=1)
    """The MLP's size, in widths."""
    memory: int = Field(default=8, ge=1)
    """Channels in each slot of a recurrence's memory."""
    context: int = Field(default=128, ge=16)
    """Positions that attention looks back over, and the longest sequence trained on."""

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError(
                f"width {self.width} is no multiple of twice heads ({self.heads}). Change one of them"
            )
        return self


class TrainingSettings(Settings):
    steps: int = Field(default=2000, ge=1)
    """Optimizer steps."""
    batch: int = Field(default=2048, ge=32)
    """Positions in a step: plies, or characters."""
    micro_batches: int = Field(default=2, ge=1)
    """Parts of a batch. A CPU works on them side by side."""
    optimizer: Literal["muon", "adamw"] = "muon"
    """`muon` uses Muon for the hidden matrices and AdamW for the rest."""
    learning_rate: float = Field(default=0.02, gt=0)
    """The peak rate."""
    schedule: Literal["linear", "cosine"] = "linear"
    """After the warm-up, `linear` holds the rate and then falls to 0; `cosine` falls to a tenth."""
    warmup: int = Field(default=30, ge=0)
    """Steps to reach the peak rate."""
    weight_decay: float = Field(default=0.01, ge=0)
    """Decoupled decay of the matrices."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """On the embedding, the attention weights and each layer's outputs."""
    legal_sets: float = Field(default=0.25, ge=0)
    """Weight of the loss on legal-move sets."""
    legal_mass: float = Field(default=2, ge=0)
    """Weight of the loss on the probability that a sample is legal."""
    boards: float = Field(default=1, ge=0)
    """Weight of the loss on what stands on each square."""
    rollouts: float = Field(default=0.2, ge=0, le=1)
    """Share of plies from fresh random games."""
    sparring: float = Field(default=0.6, ge=0, le=1)
    """Share of plies from fresh games in which a hunter chases a careless player."""
    seed: Seed = 1
    """Seeds the weights and the batches."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    """`auto` takes CUDA, then MPS, then the CPU."""
    checkpoint_every: int = Field(default=250, ge=1)
    """Steps between checkpoints, each with a validation."""

    @model_validator(mode="after")
    def _shares(self) -> Self:
        if self.rollouts + self.sparring >= 1:
            raise ValueError("rollouts and sparring leave no share for the corpus. Keep their sum under 1")
        if self.batch < 16 * self.micro_batches:
            raise ValueError("a micro-batch needs 16 positions. Raise batch or lower micro_batches")
        return self


class HarnessSettings(Settings):
    games: int = Field(default=200, ge=1)
    """Games to play. The dreamer is White in the even ones."""
    temperature: float = Field(default=0.9, ge=0)
    """0 always takes the likeliest choice."""
    soft_cap: float | None = Field(default=None, gt=0)
    """Squeezes logits into ±cap before the temperature. Lower is dreamier."""
    dreaminess: float | None = Field(default=None, ge=0, le=1)
    """From 0 (lucid) to 1 (nearly all dream). If set, it replaces temperature and soft cap."""
    resample_cap: int = Field(default=20, ge=1)
    """Attempts in a turn before a random legal move is forced."""
    max_plies: int = Field(default=200, ge=2)
    """A game that reaches this length is stopped, and is clean."""
    opponent_skill: int = Field(default=3, ge=0, le=20)
    """The opponent's Skill Level."""
    opponent_depth: int = Field(default=4, ge=1)
    """The opponent's search depth."""
    seed: Seed = 1
    """Seeds the dreamer's samples, the forced moves and the opponent."""


class GateSettings(Settings):
    clean_completion: float = Field(default=1, ge=0, le=1)
    """The share of games that must end cleanly."""
    legal_move_rate: float = Field(default=0.5, ge=0, le=1)
    """The share of first attempts that must be legal."""


class SweepSettings(Settings):
    temperatures: list[Annotated[float, Field(ge=0)]] = Field(default=[0.6, 0.8, 1.0, 1.2], min_length=1)
    """The sweep's temperatures."""
    soft_caps: list[Annotated[float, Field(gt=0)] | None] = Field(default=[2, 4, 8, None], min_length=1)
    """The sweep's soft caps; null is none."""
    games: int = Field(default=50, ge=1)
    """Games in each cell."""

    @field_validator("soft_caps", mode="before")
    @classmethod
    def _read_nulls(cls, caps: Any) -> Any:
        return (
            [None if cap in ("null", "none", "None") else cap for cap in caps]
            if isinstance(caps, list)
            else caps
        )


class PageSettings(Settings):
    dreaminess: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        default=[0, 0.25, 0.5, 0.75, 1], min_length=1
    )
    """The levels that `dream.html` offers."""
    games: int = Field(default=4, ge=1)
    """Games at each level."""


class ProbeSettings(Settings):
    positions: int = Field(default=20_000, ge=100)
    """Positions that the board probe is fitted on."""
    seed: Seed = 1
    """Seeds the choice of games, and the untrained network."""


class ResourceSettings(Settings):
    threads: int = Field(default=8, ge=1)
    """The most CPUs that training or the harness takes."""
    gpus: int = Field(default=0, ge=0, le=1)
    """GPUs that training asks a cluster for."""
    memory_mb: int = Field(default=4000, ge=1)
    """Memory that training asks a cluster for."""
    minutes: int = Field(default=60, ge=1)
    """The time limit of one training job on a cluster."""


class Tier(Settings):
    rules: str = "chess"
    """A rule set of `variants.ini`, or a variant built into the engine."""
    tokenizer: Literal["ply", "character"] = "ply"
    """`ply` spends one position on a move; `character` is the reference's."""
    corpus: CorpusSettings = CorpusSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    harness: HarnessSettings = HarnessSettings()
    gate: GateSettings = GateSettings()
    sweep: SweepSettings = SweepSettings()
    page: PageSettings = PageSettings()
    probe: ProbeSettings = ProbeSettings()
    resources: ResourceSettings = ResourceSettings()

    @model_validator(mode="after")
    def _text_alone(self) -> Self:
        extras = ("legal_sets", "legal_mass", "boards", "rollouts", "sparring")
        if self.tokenizer == "character" and (
            used := [f"training.{name}" for name in extras if getattr(self.training, name)]
        ):
            raise ValueError(
                f"a character model learns from the corpus text alone. Set {', '.join(used)} to 0, or extend a -reference tier"
            )
        return self
