"""What all tasks share when they train: splits, search, the linear head and the report.

A server may import `options`, `head`, `keys` and `metrics` at its start: they need only NumPy.
"""
