"""Lets a model see small details where validation shows a gain: a patch head, more pixels, and a closer look."""
