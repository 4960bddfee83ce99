// Ends the processes that steps have started.
import { existsSync, readdirSync, readFileSync } from "node:fs";

/** The text of a file under /proc, or none if its process or thread has ended. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

/** The file begins "PID (NAME) S PARENT", and the name may itself hold brackets. */
function parentOf(pid: number): number {
  const stat = read(`${pid}/stat`);
  return Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]);
}

function childrenOf(pid: number): number[] {
  // A kernel that was built without CONFIG_PROC_CHILDREN has no lists of children.
  if (!existsSync("/proc/thread-self/children")) {
    const all = readdirSync("/proc").map(Number).filter(Boolean);
    return all.filter((each) => parentOf(each) === pid);
  }
  const threads = readdirSync(`/proc/${pid}/task`);
  const lists = threads.map((thread) => read(`${pid}/task/${thread}/children`));
  return lists.join(" ").split(" ").map(Number).filter(Boolean);
}

export function killDescendants(pid: number): void {
  try {
    childrenOf(pid).forEach(killTree);
  } catch {
    // It has ended already.
  }
}

function killTree(pid: number): void {
  try {
    // Stopped, it can start no child behind our back.
    process.kill(pid, "SIGSTOP");
    killDescendants(pid);
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}
