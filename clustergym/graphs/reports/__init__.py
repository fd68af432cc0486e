"""What is said and written of a partition: its summary, and files for other programs."""
