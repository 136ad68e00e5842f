/// <reference lib="esnext.disposable" />

/** Starts an in-memory emulator on a free loopback port, and resolves once it takes requests. */
export function start(options?: Options): Promise<Emulator>;

export interface Options {
  /** Empty queues to start with, and to reset to. */
  queues?: readonly string[];
  /** A JSON file of queues and messages to start with, and to reset to. */
  seedFile?: string;
  /** Refuse requests dated 15 minutes off, and keep a deleted queue's name for 40 seconds. */
  strict?: boolean;
}

/** A running emulator. It stops with this process at the latest, and does not keep it alive. */
export interface Emulator extends AsyncDisposable {
  /** The server's address, such as `http://127.0.0.1:49152`. */
  readonly url: string;
  /** The connection string to hand to an SDK. */
  readonly connectionString: string;
  /** Moves the clock forward, by "90s" or "7d", say, so that delays and leases end at once. */
  advance(by: string): Promise<void>;
  /** Makes requests misbehave: all of them and for good, unless the rule narrows it. */
  addFault(fault: Fault): Promise<void>;
  /** Removes all fault rules. */
  clearFaults(): Promise<void>;
  /** Goes back to the seed, with real time and no faults. */
  reset(): Promise<void>;
  /** Stops the server, which forgets everything. */
  stop(): Promise<void>;
}

export interface Fault {
  effect: "error" | "delay" | "disconnect" | "drop-reply" | "throttle" | "duplicate" | "reorder";
  operation?:
    | "ListQueues"
    | "GetServiceProperties"
    | "SetServiceProperties"
    | "GetServiceStats"
    | "GetUserDelegationKey"
    | "CreateQueue"
    | "DeleteQueue"
    | "GetQueueMetadata"
    | "SetQueueMetadata"
    | "GetQueueAcl"
    | "SetQueueAcl"
    | "PutMessage"
    | "GetMessages"
    | "PeekMessages"
    | "UpdateMessage"
    | "DeleteMessage"
    | "ClearMessages"
    | "Preflight";
  /** A queue name; `*` and `?` are wildcards. */
  queue?: string;
  /** For "error"; "ServerBusy" by default. */
  code?: "ServerBusy" | "OperationTimedOut" | "InternalError";
  /** For "delay": a duration such as "500ms". */
  delay?: string;
  /** For "throttle": requests a second for each queue. */
  rate?: number;
  /** Fire at most this often. */
  times?: number;
  /** Fire for this share of the matching requests, from 0 to 1. */
  probability?: number;
  /** Decides which requests `probability` picks, and how "reorder" shuffles. */
  seed?: number;
}
