"""The multilevel engine, which pauses with one node in hand."""
