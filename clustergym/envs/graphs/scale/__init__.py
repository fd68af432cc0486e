"""LouvainScale-v0: choosing the scale at which a graph's real groups lie."""
