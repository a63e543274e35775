"""Joint layouts, the Clip record, cleaning, geometry and alignment."""
