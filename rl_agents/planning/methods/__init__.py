"""Ways to bring values to the fixed point of a discounted or terminating model."""
