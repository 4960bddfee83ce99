// The objects that the daemon reports, with its own names for their fields. Times are RFC 3339.

export type InstanceStatus =
  "executing" | "idle" | "suspended" | "completed" | "failed" | "cancelled" | "terminated";

export interface Instance {
  id: string;
  type: string;
  status: InstanceStatus;
  reason: string | null;
  suspension: string | null;
  created: string;
  finished: string | null;
  next_timer: string | null;
  waiting_for: string[];
  labels: Record<string, string>;
  parent: string | null;
  owner: { id: string; machine: string; expires: string } | null;
  fence: number;
  attempts: number;
  unread: number;
  [field: string]: unknown;
}

export interface JournalEntry {
  number: number;
  kind: string;
  name: string | null;
  path: string[];
  state: string;
  [field: string]: unknown;
}

export interface LogLine {
  at: string;
  text: string;
}

export interface Status {
  machine: string;
  services: { type: string; state: string; reason: string | null; [field: string]: unknown }[];
  [field: string]: unknown;
}

export interface Health {
  status: "ok" | "degraded" | "down";
  problems: string[];
}
