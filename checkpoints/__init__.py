"""The shipped agents: a folder each, with weights, a description and a card."""
