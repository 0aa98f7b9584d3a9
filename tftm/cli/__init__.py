"""The `tftm` command line.

Each command is a module of the same name with `add_flags(parser)` and `run(arguments)`, and its
docstring is its help text. A command checks all that it can before it imports TensorFlow, which
takes seconds.
"""
