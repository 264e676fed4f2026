"""The Gymnasium environments that sample a model or run a physics, and their stand-ins for compiled loops."""
