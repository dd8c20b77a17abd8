"""Chooses the torch device, and holds the workarounds that CUDA and Apple's MPS need."""

import os
import re

import torch

from daydream.util.errors import DaydreamError

CPU = torch.device("cpu")


def choose_device(name: str, setting: str) -> torch.device:
    """Return the device of this name, or raise DaydreamError if it cannot be used.

    The name "auto" takes the first that works of CUDA, MPS and the CPU. `setting` is the config key or the
    argument in which the user gave the name, and appears in the error.
    """
    if name == "auto":
        preferred = map(torch.device, ("cuda", "mps", "cpu"))
        return next(device for device in preferred if not _why_unusable(device))
    try:
        device = torch.device(name)
    except RuntimeError:
        raise DaydreamError(f'{setting} is "{name}". Set it to cpu, cuda, mps or auto.') from None
    if reason := _why_unusable(device):
        raise DaydreamError(f'{setting} is "{name}", but {reason}. Set it to auto or cpu.')
    return device


def _why_unusable(device: torch.device) -> str | None:
    """Return the reason why the device cannot be used, or None if it can."""
    if device.type == "mps" and not torch.backends.mps.is_available():
        return "torch finds none here"
    if device.type != "cuda":
        return None
    if not torch.cuda.is_available() or (device.index or 0) >= torch.cuda.device_count():
        return "torch finds none here"
    # A card is "available" even if this build of torch has no kernels as old as it is.
    major, minor = torch.cuda.get_device_capability(device)
    architectures = " ".join(torch.cuda.get_arch_list())
    built_for = [int(number) for number in re.findall(r"(?:sm|compute)_(\d+)", architectures)]
    if built_for and 10 * major + minor < min(built_for):
        return f"this GPU is sm_{major}{minor}, and this build of torch needs sm_{min(built_for)} or later"
    return None


def prepare_training(device: torch.device) -> None:
    """Make training on this device repeatable.

    On CUDA, `index_add_` and the backward pass of `gather` add in no fixed order unless they are asked to.
    """
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)


def trains_in_bfloat16(device: torch.device) -> bool:
    """Return whether this is a CUDA card with bfloat16 in hardware.

    Older GPUs and many CPUs emulate bfloat16, which is very slow.
    """
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def convolution_format(device: torch.device) -> torch.memory_format:
    """Return the memory format for a convolutional network, which is channels-last except on MPS.

    On MPS, BatchNorm2d in channels-last crashes or gives wrong gradients (pytorch#175189, #181411).
    """
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def power_of_two(size: int) -> int:
    """Return the smallest power of two that is at least `size`.

    MPS keeps a compiled graph for every shape that it has seen (pytorch#181213), so sizes are rounded up to
    keep the shapes few.
    """
    return 1 << (size - 1).bit_length()
