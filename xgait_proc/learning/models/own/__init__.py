"""A user's own model: any scikit-learn classifier or torch module, named as `module:name`."""
