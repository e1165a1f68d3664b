"""Folders, archives and an LMS's names become submissions."""
