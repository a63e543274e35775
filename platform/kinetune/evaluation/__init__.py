"""ID-Score and the other measures, the champion rule and plots."""
