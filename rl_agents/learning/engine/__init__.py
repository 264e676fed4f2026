"""What drives every rule: the learner, the state of its run, the loops, many seeds at once, and saving."""
