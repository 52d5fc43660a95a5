"""What a chart says of where the ships lie. The search agents share it."""
