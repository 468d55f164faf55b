"""The model file, its networks, and the engines that run them."""
