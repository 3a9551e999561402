"""The MCP server: the public API, as tools for a coding agent."""
