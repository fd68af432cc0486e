"""Graphs from tables of edges and from tables that hold a matrix."""
