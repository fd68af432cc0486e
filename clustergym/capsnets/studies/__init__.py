"""The capsule paper's studies."""
