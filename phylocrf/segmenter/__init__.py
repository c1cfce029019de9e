"""Models of users' own labels, and conservation."""
