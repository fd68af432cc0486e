"""Agents: training, storing and judging them. Only the training modules load torch."""
