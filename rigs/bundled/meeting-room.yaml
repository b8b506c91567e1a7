format: 1
name: meeting-room
description: >-
  A glass-walled room that is mostly table, after the XGait study's meeting room. The study does
  not publish this room's positions, so every one here is illustrative.
wifi:
  channel: 64
  packet_rate: 1000
  transmitter: {position: [0.3, 0.3, 0.8]}
  receivers:
    r1: {position: [2.6, 0.2, 0.8]}
    r2: {position: [4.9, 0.2, 0.8]}
    r3: {position: [0.2, 2.6, 0.8]}
acoustic:
  tone: 19000
  sample_rate: 48000
  transmitter: {position: [0.3, 4.9, 0.8]}
  receivers:
    r1: {position: [2.6, 5.0, 0.8]}
    r2: {position: [4.9, 5.0, 0.8]}
    r3: {position: [0.2, 2.6, 0.8]}
room:
  outline: [[-0.3, -0.3], [8.1, -0.3], [8.1, 5.5], [-0.3, 5.5]]
  height: 2.8
  material: glass
  furniture:
    - {name: table, corners: [[2.0, 2.0], [6.0, 3.2]], height: 0.75}
    - {name: monitors, corners: [[2.6, 2.5], [5.4, 2.7]], height: 1.25, material: metal}
    - {name: near chairs, corners: [[2.2, 1.55], [5.8, 1.9]], height: 1.05, material: fabric}
    - {name: far chairs, corners: [[2.2, 3.3], [5.8, 3.65]], height: 1.05, material: fabric}
    - {name: screen, corners: [[7.9, 1.6], [8.05, 3.6]], height: 2.0, material: metal}
    - {name: cabinet, corners: [[6.4, 5.05], [7.9, 5.5]], height: 1.8, material: metal}
paths:
  1: {points: [[1.2, 1.0], [6.8, 1.0], [6.8, 4.2]]}
  2: {points: [[1.2, 4.2], [6.8, 4.2]]}
  3: {points: [[1.2, 1.0], [1.2, 4.2], [6.8, 4.2]]}
  4: {points: [[1.2, 1.0], [6.8, 1.0]]}
  5: {points: [[1.2, 1.0], [6.8, 1.0], [6.8, 4.2], [1.2, 4.2]]}
