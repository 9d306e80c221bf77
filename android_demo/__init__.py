"""The Android demo app, and its build without the Android SDK."""
