"""What bounds the time and memory of a call. It imports nothing heavy."""

MAX_VALUES = 100_000
"""In one call, and on the calendar that its dates span."""
MAX_MAGNITUDE = 1e100
MAX_HORIZON = 10_000
MAX_PERIOD = 5_000
FITTED_VALUES = 10_000
"""A forecast and a season are fitted to this many of the latest values."""
