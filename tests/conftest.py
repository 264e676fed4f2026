import gc

# Compiling makes millions of lasting objects, and the collector would search them again and again.
gc.set_threshold(200_000)
