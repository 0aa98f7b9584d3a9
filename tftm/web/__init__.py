"""The web applications, and the server that hosts them."""
