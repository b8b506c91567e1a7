format: 1
description: "FR3: train on one furniture layout, with a share of the other mixed in."
task: activity
split: layout
model: milli
adapt: mix
reserve: 0.3
sweep:
  share: [0, 0.01, 0.05, 0.1, 0.3]
