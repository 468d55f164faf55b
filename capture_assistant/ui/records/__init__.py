"""The Records menu, and its dialogs."""
