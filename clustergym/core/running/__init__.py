"""Long work: spreading it over threads, processes or Ray, resuming it, and stopping it."""
