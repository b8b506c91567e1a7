"""The speaker and the microphones, through PortAudio."""
