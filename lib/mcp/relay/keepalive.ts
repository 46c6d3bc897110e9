// Over HTTP/1.1 a call has its connection to itself, so only TCP can ask whether that is alive.
// `fetch` has no option for keepalives and hides its sockets, so they are set on all of ours.
import { SECOND } from "../../system/duration.ts";
import { withLibc } from "../../system/libc.ts";
import { entriesIn } from "../../system/read.ts";

const IPPROTO_TCP = 6;
const PROBES = 6;
const TCP_INFO = 11;

type SocketOption = [level: number, name: number, value: number];

/**
 * Has the kernel probe each connection that is silent for `idleMs`, and end it at thrice that.
 * Call it again every `idleMs`.
 */
export function keepConnectionsAlive(idleMs: number): void {
  const idle = Math.ceil(idleMs / SECOND);
  const descriptors = entriesIn("/dev/fd").map(({ name }) => Number(name)).filter((fd) => fd > 2);
  withLibc({
    getsockopt: { parameters: ["i32", "i32", "i32", "buffer", "buffer"], result: "i32" },
    setsockopt: { parameters: ["i32", "i32", "i32", "buffer", "u32"], result: "i32" },
  }, ({ getsockopt, setsockopt }) => {
    /** Whether Linux has sent a probe or data that the other end has not acknowledged. */
    function isUnanswered(fd: number): boolean {
      const info = new Uint8Array(28);
      getsockopt(fd, IPPROTO_TCP, TCP_INFO, info, Uint32Array.of(info.length));
      const [probes, unackedSegments] = [info.subarray(3, 4), info.subarray(24)];
      return [...probes, ...unackedSegments].some(Boolean);
    }
    for (const fd of descriptors) {
      const isMac = Deno.build.os === "darwin";
      const options = isMac ? macOptions(idle) : linuxOptions(idle, isUnanswered(fd));
      // Anything but a TCP socket refuses the first option.
      options.every(([level, name, value]) =>
        setsockopt(fd, level, name, Int32Array.of(value), 4) === 0
      );
    }
  });
}

function macOptions(idle: number): SocketOption[] {
  return [
    [IPPROTO_TCP, 0x10, idle], // TCP_KEEPALIVE
    [IPPROTO_TCP, 0x101, Math.ceil(2 * idle / PROBES)], // TCP_KEEPINTVL
    [IPPROTO_TCP, 0x102, PROBES], // TCP_KEEPCNT
    // No probe is sent while a request is unacknowledged, so the wait for that is limited too.
    [IPPROTO_TCP, 0x80, 3 * idle], // TCP_RXT_CONNDROPTIME
    [0xffff, 0x8, 1], // SOL_SOCKET, SO_KEEPALIVE
  ];
}

function linuxOptions(idle: number, isUnanswered: boolean): SocketOption[] {
  return [
    [IPPROTO_TCP, 4, idle], // TCP_KEEPIDLE
    [IPPROTO_TCP, 5, Math.ceil(2 * idle / PROBES)], // TCP_KEEPINTVL
    [IPPROTO_TCP, 6, PROBES], // TCP_KEEPCNT
    // Linux's limit on that wait would also end a call to a live server that is too busy to read it.
    [IPPROTO_TCP, 18, isUnanswered ? 3 * idle * SECOND : 0], // TCP_USER_TIMEOUT
    [1, 9, 1], // SOL_SOCKET, SO_KEEPALIVE
  ];
}
