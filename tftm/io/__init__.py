"""Reading and writing files. Only the modules for model files need TensorFlow.

Data is read in three steps. `formats` turns any file into a `Table` of cells. `columns` finds the
texts and labels in that table. `Source` then streams them as records, and `read_corpus` collects
them in memory.
"""
