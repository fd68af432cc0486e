"""Calorimeter towers, the selection, and the samples and images made of them."""
