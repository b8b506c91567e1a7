format: 1
description: "FR3: logistic regression between every pair of activities."
task: activity
split: capture
model: logistic
pairwise: true
