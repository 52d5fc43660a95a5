"""Games between agents, and the statistics, records and reports that come of them."""
