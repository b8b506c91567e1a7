format: 1
description: "FR3: each user held out, with or without their empty-room captures in training."
task: activity
split: user
model: milli
runs:
  activities: {}
  activities, empty room known: {known: {kind: empty}}
  sit, stand or walk: {task: kind, classes: [sit, stand, walk]}
  sit, stand or walk, empty room known:
    {task: kind, classes: [sit, stand, walk, empty], known: {kind: empty}}
