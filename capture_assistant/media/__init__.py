"""Decoding, preprocessing and quality measures."""
