"""The one reader of users' tables: any export in, hourly series out."""
