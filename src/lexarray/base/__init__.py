"""What every layer needs: option checks, the machine's limits, and files that are written whole."""
