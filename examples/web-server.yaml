# An ordinary HTTP server and client, across a cut, a dead server and a lossy cable.
# cellring drill web-server.yaml -o results keeps what each of them printed.
name: A web server on a bad day
topology: hypercube,3
bandwidth: 10Mbit
duration: 60s
traffic:
  - kind: run
    name: server
    host: h7
    background: true
    command: [python3, -u, -m, http.server, --bind, h7, "8000"]
  - kind: run
    name: client
    host: h0
    command: [python3, -u, web_client.py, "http://h7:8000/web-server.yaml", "8"]
events:  # each lies on the route that the one before has left
  - {at: 2s, fail: h0-h1}
  - {at: 4s, fail: h2}
  - {at: 6s, degrade: h0-h4, loss: 5%}
