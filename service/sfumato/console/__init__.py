"""The web pages. They run in the browser, and call the native API like any other client."""
