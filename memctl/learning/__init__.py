"""Learning from use: what was given and used, lessons, skills, and the report's figures."""
