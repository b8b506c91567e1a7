format: 1
description: "FR3: complex CSI against nine transforms of it, for a new user."
task: activity
split: user
model: milli
sweep:
  transform:
    - complex
    - amplitude
    - phase
    - time-difference
    - doppler
    - amplitude-ratio
    - temporal-statistics
    - conjugate-product
    - static-removed
    - delay-profile
