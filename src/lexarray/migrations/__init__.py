"""All that is known about what earlier releases wrote. No other module knows an old name, format or default."""

from lexarray.base.state import PICKLE_UPGRADES
from lexarray.migrations import old_names, pickles_1, pickles_2
from lexarray.migrations.files import upgraded

PICKLE_UPGRADES.update({1: pickles_1.upgraded_pickle, 2: pickles_2.upgraded_pickle})

__all__ = ["old_names", "upgraded"]
