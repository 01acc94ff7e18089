// This is the page's line to its worker, by way of the server.

export class Connection {
  /** `hear(answer, request)` gets each answer, with the request that it is for. */
  constructor(hear, onClosed) {
    this.requests = new Map(); // those whose answers are still wanted, by their numbers
    this.latest = null;
    this.socket = new WebSocket(`ws://${location.host}/socket`);
    this.socket.onopen = () => this.send();
    this.socket.onclose = onClosed;
    this.socket.onmessage = ({ data }) => {
      const answer = JSON.parse(data);
      const number = answer.number ?? this.latest.number; // The server's own news has none.
      const request = this.requests.get(number);
      for (const older of this.requests.keys()) {
        if (older < number) this.requests.delete(older);
      }
      if (request) hear(answer, request);
    };
  }

  get hasClosed() {
    return this.socket.readyState > WebSocket.OPEN;
  }

  ask(request) {
    this.latest = { ...request, number: (this.latest?.number ?? 0) + 1 };
    this.requests.set(this.latest.number, this.latest);
    this.send();
  }

  /** Ignore all further answers to what has been asked so far. */
  forget() {
    this.requests.clear();
  }

  send() {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(this.latest));
  }
}
