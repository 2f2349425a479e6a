"""Telemetry is off by the time that each library is imported."""

import os

import pytest
from embedding_models import transformer
from support import run_python

import lexarray as lx

# Prints the variable as the import begins, and exits before the library can act on it.
WATCH = """
    import os, sys
    import lexarray as lx

    class Watcher:
        def find_spec(self, name, *others):
            if name == sys.argv[1]:
                print(os.environ.get(sys.argv[2]), flush=True)
                os._exit(0)

    sys.meta_path.insert(0, Watcher())
    lx.Embedder(sys.argv[3])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("chosen", "expected"), [(None, "1"), ("0", "0")])
@pytest.mark.parametrize(
    ("library", "variable"), [("onnxruntime", "ORT_DISABLE_TELEMETRY"), ("huggingface_hub", "HF_HUB_DISABLE_TELEMETRY")]
)
def test_telemetry_is_off_before_the_import_unless_the_user_chose(tmp_path, library, variable, chosen, expected):
    environment = {name: value for name, value in (os.environ | {variable: chosen}).items() if value is not None}
    model = transformer(tmp_path) if library == "onnxruntime" else "owner/model"
    assert run_python(WATCH, library, variable, model, env=environment) == expected


def test_events_are_disabled_if_onnxruntime_was_imported_first(tmp_path, monkeypatch):
    import onnxruntime

    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("disabled"))
    lx.Embedder(transformer(tmp_path))
    assert calls == ["disabled"]
