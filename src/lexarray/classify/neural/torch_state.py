"""Keeps the user's global PyTorch settings from affecting a network, and restores them after each call."""

import contextlib
from collections.abc import Iterator

import torch

from lexarray.base.machine import openmp_threads


@contextlib.contextmanager
def isolated(threads: int, device_type: str = "cpu") -> Iterator[None]:
    """Limits the threads, enables gradients, disables autocast, and makes the CPU the default device."""
    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(openmp_threads(min(threads, torch.get_num_threads())))
        stack.enter_context(torch.inference_mode(False))  # which also enables gradients
        for kind in filter(torch.is_autocast_enabled, {"cpu", device_type}):
            stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # only then, since this context slows every operation
            stack.enter_context(torch.device("cpu"))
        yield


@contextlib.contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds the generators that training uses, then restores them. `torch.manual_seed` would seed every GPU's."""
    with torch.random.fork_rng([]), contextlib.ExitStack() as stack:
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            backend = getattr(torch, device.type)
            stack.callback(backend.set_rng_state, backend.get_rng_state(device), device)
            backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield
