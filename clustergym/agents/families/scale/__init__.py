"""The agent of LouvainScale-v0: choosing a resolution, its evaluation and its settings."""
