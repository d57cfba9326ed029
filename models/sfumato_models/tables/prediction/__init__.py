"""Predicting a column: classification and regression."""
