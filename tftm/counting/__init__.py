"""How many texts have each label, in all, by group and over time."""
