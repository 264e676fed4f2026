"""What an MDP is made of and built from: labels, the table of outcomes, and an environment's own model."""
