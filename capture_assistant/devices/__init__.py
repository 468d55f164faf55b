"""Cameras, real and simulated, behind one protocol."""
