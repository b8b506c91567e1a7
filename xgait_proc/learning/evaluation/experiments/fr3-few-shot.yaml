format: 1
description: "FR3: K windows of each class from the new user; the whole network or its head."
task: activity
split: user
model: milli
reserve: 0.5
sweep:
  adapt: [network, head]
  shots: [0, 1, 5, 20, 50, 128]
