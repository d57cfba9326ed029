"""What all tasks share when they train: splits, search, the linear head and the report.

A server may import `options`, `head` and `keys` at the top of a module: they need only NumPy.
"""
