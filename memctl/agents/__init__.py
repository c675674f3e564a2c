"""What agents talk to: hooks, the MCP server, and setting both up."""
