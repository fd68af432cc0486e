"""LouvainCluster-v0."""
