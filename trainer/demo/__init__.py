"""Remakes the trained files in the assets: the tiny backbones and the demo models."""
