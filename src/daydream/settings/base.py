"""The base class of every section of settings, and two sections that hold for all tiers."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

Seed = Annotated[int, Field(ge=0)]

# A setting that is given this value takes its default, whatever the tier would otherwise inherit.
USE_DEFAULT = object()


class Settings(BaseModel):
    """A section of the config. It cannot be changed once it is made, and it refuses keys that it lacks."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_default_markers(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not USE_DEFAULT}

    @field_validator("*", mode="before")
    @classmethod
    def _handle_yaml_quirks(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[info.field_name or ""]
        # YAML reads the name of a section with nothing under it as null.
        if value is None and isinstance(field.default, Settings):
            return field.default
        # Pydantic would take True for the number 1.
        if isinstance(value, bool) and field.annotation is not bool:
            raise ValueError(
                f"it is {value}, which is how YAML reads yes, no, on and off. Give a value of the right kind"
            )
        # Snakemake passes the nested values of --config as strings, even a null.
        return None if value in ("null", "None", "~") else value


class EngineSettings(Settings):
    """Which Fairy-Stockfish binary to run, and how long to wait for it."""

    path: str | None = None
    """The path of a Fairy-Stockfish binary that was built for large boards. With null, Daydream uses the
    engine inside the `pyffish` package."""
    timeout: float = Field(default=60, gt=0)
    """How many seconds to wait for an answer from the engine, before treating it as hung."""


BUNDLED_ENGINE = EngineSettings()  # These settings run the engine inside the pyffish package.


class TrackingSettings(Settings):
    """Where builds are logged in MLflow."""

    enabled: bool = True
    """Whether a build logs its runs to [MLflow](../docs/mlflow.md). The commands `daydream track` and
    `daydream ui` log them even if this is false."""
    uri: str | None = None
    """The MLflow tracking URI to log to. With null, Daydream uses the environment variable
    `MLFLOW_TRACKING_URI`, or `results/mlflow.db` if that is not set."""
    experiment: str = Field(default="daydream", min_length=1)
    """The name of the MLflow experiment that holds the runs."""
    catalog_schema: str | None = Field(default=None, pattern=r"^[\w-]+\.[\w-]+$")
    """The Unity Catalog schema in which to register released models, written as `CATALOG.SCHEMA`. It is
    needed only on Databricks."""
