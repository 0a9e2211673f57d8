"""The HTTP API and the web page. They only translate to and from the library."""
