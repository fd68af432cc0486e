"""LouvainSearch-v0."""
