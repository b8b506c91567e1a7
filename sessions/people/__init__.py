"""Participants: their details, consent and withdrawal."""
