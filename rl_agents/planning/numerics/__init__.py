"""Rounding, linear solvers and threads. Nothing here knows what an MDP is."""
