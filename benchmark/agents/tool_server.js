// An MCP server that has nothing of its own. It passes each request to the supervisor, which sends
// it out to the worker as it does a model call.
const http = require("http");

// Not `fetch`, which gives up on an answer after five minutes.
function ask(request) {
  return new Promise((resolve, reject) => {
    const sent = http.request(process.argv[2], { method: "POST", agent: false }, (response) => {
      require("stream/consumers").json(response).then(resolve, reject);
    });
    sent.on("error", reject).end(JSON.stringify(request));
  });
}

async function answer({ id, method, params }) {
  if (id === undefined || !method) return;
  const failed = (error) => ({ error: { code: -32603, message: error.message } });
  const outcome = await ask({ method, params }).catch(failed);
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}

// One at a time, so that calls which a model makes together are done in its order.
let last = Promise.resolve();
require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => (last = last.then(() => answer(JSON.parse(line))).catch(() => {})));
