"""Opening what a user gave, and checking that it belongs together."""
