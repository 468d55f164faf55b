"""The live loop and the operator's workflow, free of Qt."""
