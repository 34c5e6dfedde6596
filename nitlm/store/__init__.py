"""The database: the only state that workers share. Users read it through the views."""
