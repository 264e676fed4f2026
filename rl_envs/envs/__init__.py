"""The Gymnasium environments that sample a model, and the dynamics that they share with compiled loops."""
