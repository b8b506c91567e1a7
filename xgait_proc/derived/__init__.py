"""Folders made from recordings: which files xgait wrote there, and whose data they hold."""
