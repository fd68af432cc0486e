"""Adding pile-up to events, and finding the large jets that it spoils."""
