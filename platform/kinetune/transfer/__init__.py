"""Motion transfer: IDPres, limb scaling, training and inference."""
