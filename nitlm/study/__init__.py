"""Study files: their settings, and how they are read and checked."""
