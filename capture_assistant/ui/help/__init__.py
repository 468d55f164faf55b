"""The Help menu: the manual, the self-test, and what is shown when something unexpected goes wrong."""
