"""JetMass-v0."""
