format: 1
description: "XGait: an unseen path with every count of Wi-Fi and acoustic links. Give one room."
task: user
split: cross-path
model: m1
method: paper
runs:
  0 Wi-Fi + 1 acoustic: {links: [acoustic/r1]}
  0 Wi-Fi + 2 acoustic: {links: [acoustic/r1, acoustic/r2]}
  0 Wi-Fi + 3 acoustic: {links: [acoustic]}
  1 Wi-Fi + 0 acoustic: {links: [wifi/r1]}
  1 Wi-Fi + 1 acoustic: {links: [wifi/r1, acoustic/r1]}
  1 Wi-Fi + 2 acoustic: {links: [wifi/r1, acoustic/r1, acoustic/r2]}
  1 Wi-Fi + 3 acoustic: {links: [wifi/r1, acoustic]}
  2 Wi-Fi + 0 acoustic: {links: [wifi/r1, wifi/r2]}
  2 Wi-Fi + 1 acoustic: {links: [wifi/r1, wifi/r2, acoustic/r1]}
  2 Wi-Fi + 2 acoustic: {links: [wifi/r1, wifi/r2, acoustic/r1, acoustic/r2]}
  2 Wi-Fi + 3 acoustic: {links: [wifi/r1, wifi/r2, acoustic]}
  3 Wi-Fi + 0 acoustic: {links: [wifi]}
  3 Wi-Fi + 1 acoustic: {links: [wifi, acoustic/r1]}
  3 Wi-Fi + 2 acoustic: {links: [wifi, acoustic/r1, acoustic/r2]}
  3 Wi-Fi + 3 acoustic: {links: [wifi, acoustic]}
