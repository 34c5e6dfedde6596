"""What is inside one meter: simulation, models, scoring and the store. No orchestration."""
