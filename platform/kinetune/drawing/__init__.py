"""Skeletons as pictures and animations."""
