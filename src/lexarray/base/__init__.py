"""What every layer needs: errors, option checks, the machine's limits, saved state and atomic writes."""
