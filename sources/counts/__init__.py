"""Reading tables of counts and trip logs into one history."""
