"""Names, file formats and stored schemas: the only code that knows the layout on disk."""
