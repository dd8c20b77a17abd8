"""The one place where a device is chosen, and what each kind needs."""

import os
import re

import torch

from daydream.util.errors import DaydreamError

CPU = torch.device("cpu")


def choose_device(wanted: str, setting: str) -> torch.device:
    """`auto` takes CUDA, then MPS, then the CPU. `setting` is where the user asked, for the message."""
    if wanted == "auto":
        return torch.device(
            next(name for name in ("cuda", "mps", "cpu") if not _obstacle(torch.device(name)))
        )
    try:
        device = torch.device(wanted)
    except RuntimeError:
        raise DaydreamError(f'{setting} is "{wanted}". Set it to cpu, cuda, mps or auto.') from None
    if obstacle := _obstacle(device):
        raise DaydreamError(f'{setting} is "{wanted}", but {obstacle}. Set it to auto or cpu.')
    return device


def _obstacle(device: torch.device) -> str | None:
    if device.type == "mps" and not torch.backends.mps.is_available():
        return "torch finds none here"
    if device.type != "cuda":
        return None
    if not torch.cuda.is_available() or (device.index or 0) >= torch.cuda.device_count():
        return "torch finds none here"
    # A card is "available" even if this build of torch has no kernels as old as it is.
    major, minor = torch.cuda.get_device_capability(device)
    built_for = [
        int(number) for number in re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    ]
    if built_for and 10 * major + minor < min(built_for):
        return f"this GPU is sm_{major}{minor}, and this build of torch needs sm_{min(built_for)} or later"
    return None


def prepare_training(device: torch.device) -> None:
    """On CUDA, `index_add_` and the backward pass of `gather` add in no fixed order unless asked to."""
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)


def trains_in_bfloat16(device: torch.device) -> bool:
    """Only where the hardware has it. Emulated, as on older GPUs and many CPUs, it is very slow."""
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def convolution_format(device: torch.device) -> torch.memory_format:
    """On MPS, BatchNorm2d in channels_last crashes or gives wrong gradients (pytorch#175189, #181411)."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def power_of_two(size: int) -> int:
    """The next one up. MPS keeps a compiled graph for every shape that it has seen (pytorch#181213)."""
    return 1 << (size - 1).bit_length()
