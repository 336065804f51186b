// Talking to the server.

async function request(path, options) {
  const response = await fetch(`/api${path}`, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { error = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function call(method, path, body) {
  const headers = body && { "Content-Type": "application/json" };
  return (await request(path, { method, headers, body: JSON.stringify(body) })).json();
}

export async function download(path) {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Events are not replayed, so `refresh` runs on every connection to catch up.
export function watch(path, refresh, onEvent) {
  const scheme = location.protocol === "https:" ? "wss" : "ws";
  const socket = new WebSocket(`${scheme}://${location.host}${path}`);
  socket.onopen = async () => {
    await refresh();
    showConnection(socket.readyState === WebSocket.OPEN);
  };
  socket.onmessage = (message) => onEvent(JSON.parse(message.data));
  socket.onclose = () => {
    showConnection(false);
    setTimeout(() => watch(path, refresh, onEvent), 1000);
  };
}

function showConnection(live) {
  const status = document.querySelector("#connection");
  status.textContent = live ? "Live" : "Reconnecting";
  status.classList.toggle("live", live);
}
