"""Starting or joining Ray."""

from kinetune.cluster.environment import configure

configure()
