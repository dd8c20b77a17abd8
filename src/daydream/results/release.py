"""The provenance.json of a release, which says what its model was made from."""

from daydream.results.base import ResultFile


class ReleaseProvenance(ResultFile):
    """The software, hardware and data that made a released model. It lies in the folder `release/`."""

    FILE_NAME = "provenance.json"

    versions: dict[str, str]
    """The versions of Python, of Daydream and of the main libraries, by name."""
    engine: str
    """The name and version of the gate's opponent."""
    machine: str
    """The processor architecture of the machine that wrote the release, such as `x86_64`."""
    device: str
    """The kind of device that the model was trained on, such as `cpu`."""
    threads: int
    """The number of threads that training used."""
    raw_inputs: dict[str, str]
    """The hash of each file or download that the corpus was read from, by name. It is empty for self-play."""
    corpus_sha256: str
    """The hash of `corpus.parquet`."""
    model_sha256: str
    """The hash of the model's weights."""
