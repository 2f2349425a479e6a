"""Measures lexarray beside its peers, and prints the tables of docs/benchmarks.md."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # peers import onnxruntime too
