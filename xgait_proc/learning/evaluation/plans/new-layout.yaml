# Carries an activity model over to moved furniture, or to a new person: 20 captures of 4 s.
# List the model's activities, record this plan, then: xgait train DIR --from MODEL --out NEW_MODEL
format: 1
users: [1]
activities:
  [empty, sit_left, sit_middle, sit_right, stand_left, stand_middle, stand_right, walk_left, walk_middle, walk_right]
repetitions: 1
rounds: 2
