format: 1
description: "XGait: people common to all rooms, from the largest to each other, tuned on 0-30%."
task: user
split: {by: room, train_on: largest}
common_users: room
reserve: 0.4
runs:
  default: {}
  m1: {model: m1, method: paper}
sweep:
  share: [0, 0.02, 0.05, 0.1, 0.2, 0.3]
