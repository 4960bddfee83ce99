// One socket to the daemon: frames out, written once a tick, and frames in, routed by id.
import { AsyncResource } from "node:async_hooks";
import { existsSync, lstatSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { fromReply, invalid, RouseError } from "./errors";
import { takeGrant } from "./grant";
import type { Payload } from "./payload";
import type { Remote } from "./remote";

export interface Request {
  op: string;
  [field: string]: unknown;
}

/** Who sent a message. Only a user has a `uid` and `gids`. */
export interface Principal {
  kind: "user" | "token" | "webhook" | "instance";
  name: string;
  groups: string[];
  uid?: number;
  gids?: number[];
}

/** One recorded outcome of an offer. */
export type Offered = [
  op: string,
  name: string | null,
  size: number,
  compared?: Record<string, unknown>,
  reply?: Reply,
];

/** A try that may begin without waiting. `since` and `until` are on the monotonic clock. */
export type Grant = [
  name: string,
  since: number,
  until: number,
  handle: number,
  key: string,
  now: number,
  place: string,
  rest?: { options?: Record<string, unknown>; traceparent?: string; tracestate?: string },
];

/** The fields of replies, directives and pushes that the library reads. */
export interface Reply {
  id?: number;
  size?: number;
  more?: boolean;
  error?: string;
  message?: string;
  status?: number | string;
  reason?: string;
  instance?: string;
  sender?: string;
  principal?: Principal;
  name?: string;
  question?: number;
  rejected?: boolean;
  kept?: boolean;
  headers?: Record<string, string>;
  winner?: number;
  folder?: string;
  folders?: string;
  patched?: boolean;
  machine?: string;
  worker?: string;
  rejoins?: boolean;
  daemon?: number;
  stop?: boolean;
  do?: string;
  handle?: number;
  key?: string;
  attempt?: number;
  now?: number;
  place?: string;
  progress?: string;
  index?: number;
  undo?: number;
  push?: string;
  token?: string;
  type?: string;
  fence?: number;
  scheduled_at?: number;
  replaying?: boolean;
  ordered?: boolean;
  strict?: boolean;
  again?: Request;
  offer?: Offered[];
  /** The payloads of the `offer`, which the connection has taken off the frame's own. */
  outputs?: Buffer;
  grant?: Grant;
  checking?: boolean;
  traceparent?: string;
  tracestate?: string;
}

export type Listener = (reply: Reply, payload: Buffer) => void;

const PROTOCOL = 1;
const SYSTEM_SOCKET = "/run/rouse/rouse.sock";
const SOCKET_PATH_BYTES = 107;
const TEXT_FIELD_LENGTH = 4096;
const NEWLINE = 10;
const EMPTY = Buffer.alloc(0);

/** The socket that the `rouse` command would use. */
export function findSocket(): string {
  const { ROUSE_SOCKET: chosen, XDG_RUNTIME_DIR: runtime } = process.env;
  const user = process.geteuid?.() ?? 0;
  if (chosen) return chosen;
  if (user === 0) return SYSTEM_SOCKET;
  const folder = runtime?.startsWith("/") ? `${runtime}/rouse` : `/tmp/rouse-${user}`;
  const own = `${folder}/rouse.sock`;
  // Anybody can make /tmp/rouse-UID, and would then receive this user's requests.
  const foreign = (lstatSync(folder, { throwIfNoEntry: false })?.uid ?? user) !== user;
  return !foreign && (existsSync(own) || !existsSync(SYSTEM_SOCKET)) ? own : SYSTEM_SOCKET;
}

/** A frame that the daemon cannot parse would end the connection, and every run on it. */
export function check(value: unknown, field: string, depth = 0): void {
  if (typeof value === "string") {
    if (value.length > TEXT_FIELD_LENGTH) throw new RouseError("limit", `${field} is too long`);
    if (/[\0\p{Surrogate}]/u.test(value)) throw invalid(`${field} has a NUL or half a character`);
  } else if (typeof value === "object" && value !== null) {
    if (depth > 1) throw invalid(`${field} must not be an object`);
    if (depth > 0 && JSON.stringify(value).length > 64 * TEXT_FIELD_LENGTH)
      throw new RouseError("limit", `${field} is too long`);
    for (const key in value) {
      if (depth > 0) check(key, field);
      check((value as Record<string, unknown>)[key], depth > 0 ? field : key, depth + 1);
    }
  } else if (
    typeof value === "bigint" ||
    (typeof value === "number" && !Number.isSafeInteger(value))
  ) {
    throw invalid(`${field} must be a whole number, not ${value}`);
  }
}

export class Connection {
  /** How many times it has written. A request can be amended until this changes. */
  writes = 0;
  readonly listeners = new Map<number, Listener>();
  readonly socket: Socket;

  /** A remote connection carries no frame until it has been upgraded. */
  private ready = false;
  private lastId = 0;
  private outgoing: [Request, Payload][] = [];
  /** The queued requests that came next after a grant. */
  private claims: [Request, Grant][] = [];
  /** A granted try begins in the async context that one from the socket would have. */
  private readonly context = new AsyncResource("rouse");
  private incoming: Buffer[] = [];
  private incomingSize = 0;
  /** A header whose payload has not all come. */
  private header: Reply | undefined;

  constructor(
    daemon: string | Remote,
    private readonly onPush: Listener,
    onClose: (error: RouseError) => void,
  ) {
    const [path, remote] = typeof daemon === "string" ? [daemon] : [daemon.name, daemon];
    if (!remote && Buffer.byteLength(path) > SOCKET_PATH_BYTES)
      throw invalid(`the socket's path is longer than ${SOCKET_PATH_BYTES} bytes: ${path}`);
    let trouble = new RouseError("unavailable", `roused at ${path} closed the connection`);
    const begin = () => {
      this.ready = true;
      this.socket.on("data", (chunk: Buffer) => {
        this.read(chunk);
      });
      if (remote) this.write();
    };
    this.socket = remote ? remote.open(begin) : connect({ path });
    if (!remote) begin();
    this.socket.on("error", (error: NodeJS.ErrnoException) => {
      const code = error.code === "EACCES" ? "denied" : "unavailable";
      const message = `cannot reach roused at ${path}: ${error.code ?? error.message}`;
      trouble =
        error instanceof RouseError
          ? error
          : (remote?.explain(error) ?? new RouseError(code, message));
    });
    this.socket.on("close", () => {
      onClose(trouble);
    });
  }

  /** Sends a request that gets no reply. */
  tell(request: Request, payload: Payload = ""): void {
    if (this.outgoing.push([request, payload]) === 1) setImmediate(this.writeAndBegin);
  }

  /** The same, ahead of what is queued, for code that may not let the event loop turn. */
  tellAtOnce(request: Request, text = ""): void {
    if (text) request.size = Buffer.byteLength(text);
    if (this.socket.writable) this.socket.write(`${JSON.stringify(request)}\n${text}`);
  }

  /** The listener gets every reply up to the last. Returns the request's id. */
  ask(request: Request, payload: Payload, listener: Listener): number {
    const id = ++this.lastId;
    request.id = id;
    if (id === 1) request.protocol = PROTOCOL;
    this.listeners.set(id, listener);
    this.tell(request, payload);
    return id;
  }

  /** If the grant fits the request when that is written, the listener gets its try at once. */
  claim(request: Request, grant: Grant): void {
    this.claims.push([request, grant]);
  }

  /** Lets the requests that are queued wait for their tries. */
  dropClaims(): void {
    this.claims.length = 0;
  }

  /** Writes what is queued, for a process that is about to end. */
  flush(): void {
    this.write();
  }

  /** Hangs up, after writing what is queued. */
  close(): void {
    setImmediate(() => this.socket.end(() => this.socket.destroy()));
  }

  /** A try may hold the event loop up, so the daemon is told of it first. */
  private readonly writeAndBegin = (): void => {
    const { claims } = this;
    if (claims.length === 0) {
      this.write();
      return;
    }
    this.claims = [];
    const tries: Reply[] = [];
    for (const [request, grant] of claims) {
      const directive = this.socket.writable ? takeGrant(grant, request) : undefined;
      if (!directive) continue;
      directive.id = request.id as number;
      tries.push(directive);
    }
    this.write();
    this.context.runInAsyncScope(() => {
      for (const directive of tries) this.route(directive, EMPTY);
    });
  };

  private write(): void {
    if (!this.ready) return;
    const { socket, outgoing } = this;
    this.outgoing = [];
    this.claims.length = 0;
    this.writes++;
    if (!socket.writable) return;
    let text = "";
    socket.cork();
    for (const [request, payload] of outgoing) {
      if (payload.length > 0) request.size = Buffer.byteLength(payload);
      text += `${JSON.stringify(request)}\n`;
      if (typeof payload === "string" && text.length + payload.length < 1 << 16) {
        text += payload;
      } else {
        socket.write(text);
        socket.write(payload);
        text = "";
      }
    }
    if (text) socket.write(text);
    socket.uncork();
  }

  private read(chunk: Buffer): void {
    this.incoming.push(chunk);
    this.incomingSize += chunk.length;
    if (this.incomingSize < (this.header?.size ?? 0)) return;

    const data = this.incoming.length === 1 ? chunk : Buffer.concat(this.incoming);
    let at = 0;
    for (;;) {
      if (!this.header) {
        const end = data.indexOf(NEWLINE, at);
        if (end < 0) break;
        this.header = this.parse(data.toString("utf8", at, end));
        at = end + 1;
      }
      const { header } = this;
      const size = header.size ?? 0;
      if (data.length - at < size) break;
      this.header = undefined;
      this.route(header, size > 0 ? data.subarray(at, (at += size)) : EMPTY);
    }
    this.incomingSize = data.length - at;
    this.incoming = this.incomingSize > 0 ? [data.subarray(at)] : [];
  }

  private parse(line: string): Reply {
    try {
      return JSON.parse(line) as Reply;
    } catch {
      return { error: "protocol", message: "what listens on the socket is not roused" };
    }
  }

  private route(header: Reply, payload: Buffer): void {
    if (header.offer) {
      const own = header.offer.reduce((size, offered) => size - offered[2], payload.length);
      header.outputs = payload.subarray(own);
      payload = payload.subarray(0, own);
    }
    if (header.id !== undefined) {
      const listener = this.listeners.get(header.id);
      if (!header.do && !header.more) this.listeners.delete(header.id);
      listener?.(header, payload);
    } else if (header.error) {
      // An error that answers no request is the daemon's reason for hanging up.
      this.socket.destroy(fromReply(header));
    } else {
      this.onPush(header, payload);
    }
  }
}
