// An HTTP server on loopback, which prints its port. With a port, it is a client for MILLISECONDS.
"use strict";
const http = require("http");

function render(url) {
  const rows = Array.from({ length: 50 }, (_, id) => ({ id, url, text: `row ${id}`.repeat(3) }));
  return JSON.stringify(rows.filter((row) => /\d$/.test(row.text)));
}

function handle(request, response) {
  response.setHeader("Content-Type", "application/json");
  response.end(render(request.url));
}

const [port, milliseconds] = process.argv.slice(2).map(Number);
if (port) {
  const agent = new http.Agent({ keepAlive: true });
  const end = Date.now() + milliseconds;
  const ask = () =>
    Date.now() < end &&
    http.get({ host: "127.0.0.1", port, agent }, (answer) => answer.resume().on("end", ask));
  for (let i = 0; i < 8; i++) ask();
} else {
  const server = http.createServer(handle);
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
  process.stdin.resume().on("end", () => process.exit());
}
