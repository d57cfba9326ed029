"""What clustering and outliers share: tables with no target."""
