"""Every widget. Widgets show the station's state and pass on commands; they hold no logic."""
