// Follows a socket of the dashboard, and reconnects for as long as the page is open.
// Notices sent in between are lost, so `onOpen` should fetch whatever the page shows.
export function follow(path, { onMessage, onOpen, onClose = () => {} }) {
  let pause = 500;
  const connect = () => {
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
    socket.onopen = () => {
      pause = 500;
      onOpen();
    };
    socket.onmessage = (event) => onMessage(JSON.parse(event.data));
    socket.onclose = () => {
      onClose();
      setTimeout(connect, pause);
      pause = Math.min(pause * 2, 5_000);
    };
  };
  connect();
}
