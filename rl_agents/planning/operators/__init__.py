"""The planners' form of a model: its Bellman backup, its error bound and its graph."""
