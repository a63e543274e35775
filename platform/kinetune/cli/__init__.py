"""The kinetune command."""
