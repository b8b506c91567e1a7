"""What is measured along a track: gait and velocity profiles."""
