"""What all settings share, and those of the engine and of tracking."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

Seed = Annotated[int, Field(ge=0)]


DEFAULT = object()  # As a value, this undoes what a tier inherits, and leaves the setting at its default.


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not DEFAULT}

    @field_validator("*", mode="before")
    @classmethod
    def _read_yaml(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[info.field_name or ""]
        if value is None and isinstance(field.default, Settings):  # a section with nothing under it
            return field.default
        if isinstance(value, bool) and field.annotation is not bool:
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


BUNDLED_ENGINE = EngineSettings()  # the engine inside the pyffish package


class TrackingSettings(Settings):
    enabled: bool = True
    """Whether a build logs to MLflow. `daydream track` and `daydream ui` do so either way."""
    uri: str | None = None
    """An MLflow tracking URI. Null uses `MLFLOW_TRACKING_URI`, or else `results/mlflow.db`."""
    experiment: str = Field(default="daydream", min_length=1)
    """The experiment that holds the runs."""
    catalog_schema: str | None = Field(default=None, pattern=r"^[\w-]+\.[\w-]+$")
    """On Databricks, the `CATALOG.SCHEMA` of Unity Catalog in which releases are registered."""
