"""Motion transfer: IDPres, its baselines, training and inference."""
