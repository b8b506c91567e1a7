"""A simulated rig that runs in real time, with a process for each host."""
