"""The jet algorithms."""
