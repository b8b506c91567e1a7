format: 1
description: "FR3: each capture left out in turn."
transform: complex  # As in the study, this includes the standing channel.
split: {by: capture, folds: 1000}  # One fold for each capture. --split capture gives five.
model: milli
runs:
  activity: {task: activity}
  user: {task: user}
  both: {task: user+activity}
  both, scored as activity: {task: user+activity, collapse: activity}
