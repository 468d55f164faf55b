"""Playing cases on stored captures, and scoring them."""
