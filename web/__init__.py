"""Builds the JavaScript package and its static page from the Java core."""
