"""The numerical solvers behind two of the signals. They see only matrices."""
