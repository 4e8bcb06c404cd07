"""Converts a PDF to text."""
