"""Events that long jobs send, and their display in a terminal."""
