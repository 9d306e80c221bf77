"""Uploads from Sensor Logger or the phone page: `receiver` replies, `message` parses, `session` reorders."""
