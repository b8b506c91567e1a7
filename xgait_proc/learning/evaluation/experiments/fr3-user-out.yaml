format: 1
description: "FR3: each user held out, with or without their empty-room captures in training."
task: activity
split: user
model: milli
runs:
  activities: {}
  activities, empty room known: {known: {kind: empty}}
  sit, stand or walk: {collapse: kind}
  sit, stand or walk, empty room known: {collapse: kind, known: {kind: empty}}
