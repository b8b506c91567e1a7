"""How radio and sound travel through a room and echo from a body."""
