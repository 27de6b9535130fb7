"""What is known about errors, as data. Nothing here matches anything."""
