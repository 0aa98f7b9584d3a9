"""The page for labelling texts. Only the worker process, in `learner`, loads TensorFlow."""
