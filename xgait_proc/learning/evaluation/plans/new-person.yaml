# Adds one person to a gait model: 12 walks, about three minutes.
# Set the person's number, record this plan, then: xgait train DIR --from MODEL --out NEW_MODEL
format: 1
users: [101]
paths: [1, 2, 3]
repetitions: 4
