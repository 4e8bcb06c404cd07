"""Converts a Word document to text."""
