"""Experiments with the bandits of ``capture_assistant.advice.bandits``."""
