format: 1
description: "FR3: logistic regression between every pair of activities, of users, and of both."
split: capture
model: logistic
pairwise: true
sweep:
  task: [activity, user, user+activity]
