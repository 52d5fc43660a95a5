"""Playing games between entrants, and counting what happens."""
