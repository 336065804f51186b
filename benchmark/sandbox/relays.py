"""Commands that pass a port from a container's own address on to its loopback.

They run on whichever interpreter the dev image has, so that no other image is needed.
"""

_NODE = """
const net = require("net"), [host, port, target] = process.argv.slice(1);
net.createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
  const far = net.connect({ host: target, port, allowHalfOpen: true, noDelay: true });
  for (const [from, to] of [[near, far], [far, near]]) {
    from.on("error", () => to.destroy()).pipe(to);
  }
}).listen(port, host);
"""

_PYTHON = """
import asyncio, sys
host, port, target = sys.argv[1:]
async def copy(source, sink):
    while data := await source.read(65536):
        sink.write(data)
        await sink.drain()
    sink.write_eof()
async def serve(near_in, near_out):
    try:
        far_in, far_out = await asyncio.open_connection(target, port)
        try:
            await asyncio.gather(copy(near_in, far_out), copy(far_in, near_out))
        finally:
            far_out.close()
    finally:
        near_out.close()
async def main():
    await (await asyncio.start_server(serve, host, port)).serve_forever()
asyncio.run(main())
"""

_EITHER = """
node=$1 python=$2; shift 2
command -v node >/dev/null && NODE_OPTIONS= exec node -e "$node" "$@"
exec python3 -c "$python" "$@"
"""

CAN_RELAY = ["sh", "-c", "command -v node || command -v python3"]


def command(host: str, port: int, target: str) -> list[str]:
    return ["sh", "-c", _EITHER, "relay", _NODE, _PYTHON, host, str(port), target]
