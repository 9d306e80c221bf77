"""Live sources. Each is a generator of `events.Event` that runs until `stop_event` is set or its data ends."""
