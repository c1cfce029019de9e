"""Untranslated regions: placing them round coding sequences, and learning how to."""
