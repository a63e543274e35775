"""Ray Data preparation, Tune with Optuna, and choosing champions."""
