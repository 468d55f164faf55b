"""Each paper's experiments."""
