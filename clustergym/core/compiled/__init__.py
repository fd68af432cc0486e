"""What kernels are built from: decorators and their cache, arenas, random numbers and a small network."""
