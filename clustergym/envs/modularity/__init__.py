"""LouvainModularity-v0."""
