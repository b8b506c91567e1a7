format: 1
description: "XGait: fine-tuned on 0-30% of a new day."
task: user
split: session
common_users: session
reserve: 0.4
runs:
  default: {}
  m1: {model: m1, method: paper}
sweep:
  share: [0, 0.1, 0.2, 0.3]
