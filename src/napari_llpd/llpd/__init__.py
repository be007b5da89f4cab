"""Longest-leg path distance: the spanning tree, its dendrogram and queries on it."""
