"""Causal bandits. Each policy plays many independent runs at once; a station plays one."""
