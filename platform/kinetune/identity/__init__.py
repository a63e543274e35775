"""The gait judge and gallery matching."""
