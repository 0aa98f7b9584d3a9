"""`tftm review`: a local web page on which a person labels the texts of a file, called DATA.

A request goes from `routes` to the `session`, which saves each change as one of the `events` in
the `journal`. `work` replays those events over the `sheet` to know the current labels. In the
background, the `assistant` has the `learner` refit the model and fill the `queues` of texts.

Only `learner` imports TensorFlow, and it runs in a process of its own.
"""
