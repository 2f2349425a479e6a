"""Upgrades the files and pickles of earlier releases. No other package knows an old name, format or default."""

from lexarray.base.state import PICKLE_UPGRADES
from lexarray.migrations import old_names, pickles_1, pickles_2
from lexarray.migrations.files import upgrade_state

PICKLE_UPGRADES.update({1: pickles_1.upgrade_pickle, 2: pickles_2.upgrade_pickle})

__all__ = ["old_names", "upgrade_state"]
