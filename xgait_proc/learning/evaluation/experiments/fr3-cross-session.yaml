format: 1
description: "FR3: a growing share of the test captures themselves (leaky), against other captures."
task: activity
split: session
model: milli
adapt: mix
runs:
  other captures: {reserve: 0.8}
  same captures: {source: same-captures, reserve: 0}
sweep:
  share: [0, 0.01, 0.05, 0.1, 0.3, 0.5, 0.8]
