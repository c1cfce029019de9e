"""Discarding hopeless candidate sites before the costly features see them."""
