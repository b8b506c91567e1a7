format: 1
description: "FR3: a growing share of the test captures themselves (leaky), against other captures."
task: activity
split: session
model: milli
adapt: mix
reserve: 0.3
sweep:
  source: [other-captures, same-captures]
  share: [0.01, 0.05, 0.1, 0.3]
