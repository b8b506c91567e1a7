format: 1
description: "XGait: from the meeting room to its other days and clothes, tuned on 0-30%."
task: user
where: {room: [MeetingRoom, meeting-room]}
split: {by: scenario, train_on: largest}
common_users: scenario
reserve: 0.4
runs:
  default: {}
  m1: {model: m1, method: paper}
sweep:
  share: [0, 0.02, 0.05, 0.1, 0.2, 0.3]
