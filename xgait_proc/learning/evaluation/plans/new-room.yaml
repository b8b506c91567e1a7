# Carries a gait model into another room: 4 walks for each person, about a minute each.
# List the people, record this plan there, then: xgait train DIR --from MODEL --out NEW_MODEL
format: 1
users: [1, 2]
paths: [1, 2]
repetitions: 2
