"""Forecasts and change points of one series of numbers. Nothing is trained or stored."""
