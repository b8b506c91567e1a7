format: 1
description: "XGait: the people common to all rooms, fine-tuned on 0-30% of a new room."
task: user
split: room
common_users: room
reserve: 0.4
runs:
  default: {}
  m1: {model: m1, method: paper}
sweep:
  share: [0, 0.1, 0.2, 0.3]
