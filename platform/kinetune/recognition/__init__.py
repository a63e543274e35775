"""Action recognition: features, the VB-CD-HMM and the recogniser."""
