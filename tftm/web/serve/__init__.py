"""`tftm serve`: an HTTP server with Annif's REST API, and a route like `tftm predict`."""
