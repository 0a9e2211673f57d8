"""A language model behind an HTTP server. docs/servers.md says what each kind of server gives."""
