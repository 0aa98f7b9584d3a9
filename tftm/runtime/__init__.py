"""Access to the machine that a job runs on: files, checkpoints, workers, threads and memory."""
