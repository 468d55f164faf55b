"""Explains a verdict on a stored capture, by heat maps and by the labelled captures that look most like it."""
