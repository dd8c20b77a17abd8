"""Lists the training runs that produced a model's weights, including those before any fine-tuning."""

from daydream.model.dreamer import Dreamer
from daydream.results.model import EarlierModel, PastTraining, TrainingHistory


def history_of(dreamer: Dreamer) -> TrainingHistory:
    """Return each training that the dreamer's metadata records, earliest first."""
    metadata = dreamer.metadata
    if not metadata.get("corpus_sha256"):
        return TrainingHistory(trainings=[], is_complete=False)

    earlier = TrainingHistory(trainings=[], is_complete=True)
    if metadata.get("started_from"):
        earlier = EarlierModel.model_validate(metadata["started_from"]).history
    # `start_from` may be a path on the user's machine, and the history is published with an exported model.
    settings = {key: value for key, value in metadata["training"].items() if key != "start_from"}
    last = PastTraining(
        corpus_sha256=metadata["corpus_sha256"],
        training=settings,
        context_plies=dreamer.context_plies,
        format=dreamer.network.version,
    )
    return TrainingHistory(
        trainings=[*earlier.trainings, last],
        is_complete=earlier.is_complete and not metadata.get("changed_from"),
    )
