format: 1
description: "FR3: gradient reversal against user identity (DANN), alone and before few-shot."
task: activity
split: user
model: milli
reserve: 0.5
runs:
  plain: {}
  adversarial: {adversary: user}
sweep:
  shots: [0, 5, 50]
