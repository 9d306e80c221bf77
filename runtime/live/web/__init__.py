"""The stream's web server: the phone page, the watch page and the upload routes."""
