"""`agency demo`: an online shop's agents and operators, simulated on throwaway data."""
