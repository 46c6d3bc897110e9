// Over HTTP/1.1 a call has its connection to itself, so only TCP can ask whether that is alive.
// `fetch` has no option for keepalives and hides its sockets, so they are set on all of ours.
import { SECOND } from "../../system/duration.ts";
import { withLibc } from "../../system/libc.ts";
import { entriesIn } from "../../system/read.ts";

const IPPROTO_TCP = 6;
const PROBES = 6;

type SocketOption = [level: number, name: number, value: number];

/** Has the kernel probe each connection that is silent for `idleMs`, and end it at thrice that. */
export function keepConnectionsAlive(idleMs: number): void {
  const options = optionsFor(Math.ceil(idleMs / SECOND));
  const descriptors = entriesIn("/dev/fd").map(({ name }) => Number(name)).filter((fd) => fd > 2);
  withLibc(
    { setsockopt: { parameters: ["i32", "i32", "i32", "buffer", "u32"], result: "i32" } },
    ({ setsockopt }) => {
      for (const fd of descriptors) {
        // Anything but a TCP socket refuses the first option.
        options.every(([level, name, value]) =>
          setsockopt(fd, level, name, Int32Array.of(value), 4) === 0
        );
      }
    },
  );
}

/** No probe is sent while a request is unacknowledged, so the wait for that is limited too. */
function optionsFor(idle: number): SocketOption[] {
  const interval = Math.ceil(2 * idle / PROBES);
  return Deno.build.os === "darwin"
    ? [
      [IPPROTO_TCP, 0x10, idle], // TCP_KEEPALIVE
      [IPPROTO_TCP, 0x101, interval], // TCP_KEEPINTVL
      [IPPROTO_TCP, 0x102, PROBES], // TCP_KEEPCNT
      [IPPROTO_TCP, 0x80, 3 * idle], // TCP_RXT_CONNDROPTIME
      [0xffff, 0x8, 1], // SOL_SOCKET, SO_KEEPALIVE
    ]
    : [
      [IPPROTO_TCP, 4, idle], // TCP_KEEPIDLE
      [IPPROTO_TCP, 5, interval], // TCP_KEEPINTVL
      [IPPROTO_TCP, 6, PROBES], // TCP_KEEPCNT
      [IPPROTO_TCP, 18, 3 * idle * SECOND], // TCP_USER_TIMEOUT
      [1, 9, 1], // SOL_SOCKET, SO_KEEPALIVE
    ];
}
