"""Remakes the two trained files in the assets: the tiny backbone and the demo model."""
