"""LouvainPaper-v0."""
