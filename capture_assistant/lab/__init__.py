"""The researcher's work, free of Qt: the state of the data, jobs, and finished runs."""
