"""The names of the tags in which Daydream keeps its state in MLflow. Stores hold them, so none may change."""

# These are tags of a run.
TIER = "tier"
PARENT_RUN = "mlflow.parentRunId"
COLOUR = "mlflow.runColor"  # The UI draws the run in this colour.
TRAINING_KEY = "daydream.key"  # It identifies the training. Every run that Daydream made has it.
MODEL_HASH = "daydream.model"
GATE_KEY = "daydream.gate"  # It identifies the weights and the protocol that the gate was played with.
SYNCED_STATE = "daydream.state"  # This is a hash of what the run held when it was last synced.
FILE_HASH_PREFIX = "daydream.file."  # A file's name follows. The tag outlasts a deletion of the artifact.
LOGGED_MODEL_ID = "daydream.logged_model"
OUR_NAME = "daydream.name"  # If the run's name differs from this, a user has renamed it.
NAME_IS_FINAL = "daydream.named"
IS_RELEASED = "daydream.released"  # It is "yes" or "no".
REGISTERED_VERSION = "daydream.version"
COPY_OF = "daydream.copy_of"  # A run that was copied when its project moved has the original's id here.

# These are tags of an experiment.
COPYING_FROM = "daydream.copying_from"  # After a move, it is set until every run has been copied.
MARKS_PREFIX = "mlflow.daydream.logged."  # The UI hides tags whose names begin with "mlflow.".
