"""Writing events and jets."""
