"""Chooses the device that a network runs on, and the precision there."""

import contextlib
import copy
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from lexarray.base.errors import InputError
from lexarray.classify.neural.batches import Batch

CPU = torch.device("cpu")
_MIN_TEXTS_FOR_GPU = 1000  # fewer are predicted before a GPU has started
_DEVICE_ERRORS = RuntimeError, AssertionError, ImportError, TypeError


def training_device(name: str | None, network: torch.nn.Module, sample: Batch) -> torch.device:
    if name is None:
        return _default_device(network, sample)
    try:
        return _open(name)
    except _DEVICE_ERRORS as error:
        raise InputError(f"PyTorch cannot use device={name!r} ({str(error)[:200]}). Leave device out.") from None


def prediction_device(name: str | None, network: torch.nn.Module, sample: Batch, n_texts: int) -> torch.device:
    """A pickle keeps the device that it was trained on, so one that this machine lacks is not an error."""
    if name is None:
        return _default_device(network, sample) if n_texts >= _MIN_TEXTS_FOR_GPU else CPU
    try:
        return training_device(name, network, sample)
    except InputError:
        if name.partition(":")[0] not in ("cuda", "mps", "xpu"):
            raise
    warnings.warn(f"PyTorch cannot use device={name!r} here, so the CPU predicts.", stacklevel=2)
    return CPU


def accelerator() -> str | None:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


def _open(name: str) -> torch.device:
    return torch.empty(0, device=name).device


def _default_device(network: torch.nn.Module, sample: Batch) -> torch.device:
    """Apple's GPU lacks some operations, depending on the versions, so it must first agree with the CPU on a batch."""
    if (name := accelerator()) is None:
        return CPU
    try:  # CUDA fails in a forked child
        device = _open(name)
        if device.type != "cuda":
            torch.testing.assert_close(*(_step(network, sample, own) for own in (device, CPU)), rtol=0.01, atol=1e-3)
    except _DEVICE_ERRORS:
        return CPU
    return device


def _step(network: torch.nn.Module, sample: Batch, device: torch.device) -> list[torch.Tensor]:
    """The outputs, and the gradients of their sum."""
    network = copy.deepcopy(network).requires_grad_().eval().to(device)
    outputs = network(Batch(*(tensor.to(device) for tensor in sample)))
    return [tensor.detach().cpu() for tensor in (outputs, *torch.autograd.grad(outputs.sum(), [*network.parameters()]))]


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.get_device_capability(device)[0] >= 8)
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def mixed_precision(device: torch.device, enabled: bool) -> contextlib.AbstractContextManager[Any]:
    """Computes in bfloat16 where the device has it. The weights stay in float32."""
    if enabled and has_bfloat16(device):
        return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
    return contextlib.nullcontext()


@contextlib.contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Turns cuDNN off, which rounds to ten bits by default, so that a GPU predicts as the CPU does."""
    with contextlib.ExitStack() as stack:
        if device.type == "cuda":
            stack.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
            torch.backends.cudnn.enabled = False
        yield
