"""Converters from document formats to the text that a person sees in them."""
