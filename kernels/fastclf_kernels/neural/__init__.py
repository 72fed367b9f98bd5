"""Multi-layer perceptrons.

`network` lays the layers out in flat buffers. A batch has two stages, which `epoch` runs on a crew
of threads: chunks of rows go forward and back (`propagation`, from `inputs`), and then chunks of
weights get their gradient and their step (`optimisers`). `training` drives epochs, and `prediction`
works from the stored weights.
"""
