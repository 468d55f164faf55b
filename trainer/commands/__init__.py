"""Parts of the ``capture-trainer`` command. The training libraries load only when a command needs them."""
