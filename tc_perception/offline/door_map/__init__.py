"""Making a door map from the site's occupancy grid, checking it, and drawing it."""
