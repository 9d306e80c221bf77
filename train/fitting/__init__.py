"""From labelled windows to a saved checkpoint. `methods` is the entry point; it calls `training` or `last_layer`."""
