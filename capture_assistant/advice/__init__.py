"""From a backbone's features to a verdict."""
