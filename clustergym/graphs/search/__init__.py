"""The search for a graph's best partition."""
