"""Live streams: a source's events go through one recognizer per phone to the outputs and the recorder."""
