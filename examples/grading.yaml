# Grades a student's controller: cellring drill grading.yaml --app student.py -o marks
name: Routing round a cut
topology: hypercube,3
observe_links: true
warm_up: 20s
duration: 9s
traffic:
  - {kind: udp, from: h0, to: h7, rate: 100, name: there}
  - {kind: udp, from: h7, to: h0, rate: 100, name: back}
events:
  - {at: 1s, fail: {used_by: there}}
  - {at: 5s, fail: {used_by: back}}
expect: {outage: 2s, duplicates: 0}
