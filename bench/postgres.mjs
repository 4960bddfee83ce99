// A private PostgreSQL with its defaults kept: fsync and synchronous_commit are on.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync } from "node:fs";
import { HOST, retry } from "./peers/common.mjs";

export const url = (port) => `postgresql://bench@${HOST}:${port}/postgres`;

export async function server({ dir, launch, ports: [port] }) {
  const nobody = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid() === 0 ? { uid: nobody("-u"), gid: nobody("-g") } : {};
  const data = `${dir}/pg`;
  mkdirSync(data);
  if (user.uid) chownSync(data, user.uid, user.gid);
  const [status] = await once(
    launch("initdb", ["-D", data, "-U", "bench", "-A", "trust", "-E", "UTF8"], user),
    "exit",
  );
  if (status !== 0) throw new Error("initdb failed");
  launch("postgres", ["-D", data, "-h", HOST, "-p", port, "-k", ""], user);
  await retry(() =>
    execFileSync("pg_isready", ["-q", "-h", HOST, "-p", port, "-U", "bench", "-d", "postgres"]),
  );
}
