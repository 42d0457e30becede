"""Which column plays which role: known from the catalogue in the TOML files here, or else proposed to the user."""
