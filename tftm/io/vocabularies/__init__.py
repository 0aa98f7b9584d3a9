"""Reading a list of labels, with their names and keywords, from a table or from SKOS."""
