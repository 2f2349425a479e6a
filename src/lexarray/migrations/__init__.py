"""All that is known about what earlier releases wrote. No other module knows an old name, format or default."""

from lexarray.migrations import old_names, pickles
from lexarray.migrations.files import upgraded

__all__ = ["old_names", "pickles", "upgraded"]
