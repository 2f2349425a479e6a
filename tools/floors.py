"""Prints pip's constraints for the oldest version of each dependency that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

FOR_USERS = "dask embed hub ko parquet plot sklearn torch".split()

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    extras = project["project"]["optional-dependencies"]
    lists = project["build-system"]["requires"], project["project"]["dependencies"], *map(extras.get, FOR_USERS)
    for requirement in (one for some in lists for one in some if not one.startswith("lexarray")):
        print(re.sub(r"(\[.*\])?>=", "==", requirement))
    print("keras==3.9.*")  # a peer in the tests, whose later versions need a newer torch
