"""Imports the libraries that report on their use by default, with that turned off unless the user has chosen."""

import os
from typing import Any

from lexarray.base.options import require_extra


def onnxruntime(purpose: str) -> Any:
    """It reads the variable once, as it is imported, and otherwise stores a device id and uploads events."""
    setting = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = require_extra("onnxruntime", "embed", purpose)
    if setting == "1":
        runtime.disable_telemetry_events()  # for when other code imported it first, and for Windows's own tracing
    return runtime


def huggingface_hub(purpose: str) -> Any:
    """It otherwise tells the hub which libraries and tools are in use."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return require_extra("huggingface_hub", "hub", purpose)
