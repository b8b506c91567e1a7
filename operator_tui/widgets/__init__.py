"""The parts of the screens. They draw what they are given and do no I/O."""
