format: 1
description: "XGait: an unseen path with one to six links. Give one room."
task: user
split: cross-path
runs:
  default: {}
  m1: {model: m1, method: paper}
sweep:
  link_count: [1, 2, 3, 4, 5, 6]
