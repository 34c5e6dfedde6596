"""From a building's settings to hourly readings, through EnergyPlus."""
