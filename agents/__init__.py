"""Agents that are not compiled into the environments: networks, search and other programs."""
