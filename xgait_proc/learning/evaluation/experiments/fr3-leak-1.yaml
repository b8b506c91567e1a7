format: 1
description: "FR3, leaky: one window of each test capture moves into training."
task: activity
model: milli
sweep:
  split: [capture, leak-1]
