format: 1
description: "XGait: from the largest session to each other day, tuned on 0-30%. Give one room."
task: user
split: {by: session, train_on: largest}
common_users: session
reserve: 0.4
runs:
  default: {}
  m1: {model: m1, method: paper}
sweep:
  share: [0, 0.02, 0.05, 0.1, 0.2, 0.3]
