"""The steps of a model, as sentence-transformers and model2vec list them in modules.json."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from lexarray.base.errors import InputError
from lexarray.embed.model_files import ModelFiles

_MOST_MODULES = 100


@dataclass(frozen=True)
class Module:
    kind: str
    folder: str
    files: ModelFiles

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    def json(self, name: str) -> dict[str, Any]:
        return dict(self.files.json(self.path(name)))

    def unsupported(self, what: str) -> ValueError:
        return InputError(
            f"{self.files.name} needs {what}, which lexarray does not implement. Open it with its own library, and "
            "pass that object to lx.Embedder."
        )


def modules_of(files: ModelFiles) -> list[Module]:
    """Empty if the model does not list them. Their types are only compared, never imported."""
    entries = files.json("modules.json", list)
    if len(entries) > _MOST_MODULES:
        raise files.damaged("modules.json", f"it lists over {_MOST_MODULES} modules")
    if any(entry["path"].startswith("/") or re.search(r"\.\.|[:\\]", entry["path"]) for entry in entries):
        raise files.damaged("modules.json", "it names a folder outside the model")
    return [Module(re.sub(r"^sentence_transformers\.(.*\.)?", "", one["type"]), one["path"], files) for one in entries]
