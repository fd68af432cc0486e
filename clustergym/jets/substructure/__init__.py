"""What is inside a jet: grooming, N-subjettiness, energy correlators and the Lund plane."""
