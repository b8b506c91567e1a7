format: 1
description: "XGait: each outfit held out, then fine-tuned on. Needs a `clothing` label."
task: user
split: clothing
common_users: clothing
reserve: 0.4
runs:
  default: {}
  m1: {model: m1, method: paper}
sweep:
  share: [0, 0.1, 0.2, 0.3]
