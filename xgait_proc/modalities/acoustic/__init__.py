"""A tone from a speaker, as microphones hear it."""
