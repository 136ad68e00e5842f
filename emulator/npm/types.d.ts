/// <reference lib="esnext.disposable" />

/** Starts an in-memory emulator on free loopback ports, and resolves once it takes requests. */
export function start(options?: Options): Promise<Emulator>;

export interface Options {
  /** Empty queues to start with, and to reset to. */
  queues?: readonly string[];
  /** Empty containers to start with, and to reset to. */
  containers?: readonly string[];
  /** A JSON file of queues, containers, tables and what they hold, to start with and reset to. */
  seedFile?: string;
  /** Refuse requests dated 15 minutes off, and keep a deleted queue's name for 40 seconds. */
  strict?: boolean;
  /** Duplicate, reorder, answer 503, lose replies and shorten pages, as this seed decides. */
  chaos?: number;
  /**
   * Serve HTTPS and a managed identity. Until `stop()`, this process trusts the emulator and has
   * the variables that lead `DefaultAzureCredential` to it, and so do its children.
   */
  identity?: boolean;
  /** The same, with only these roles, such as "Storage Queue Data Message Sender:orders". */
  roles?: readonly string[];
}

/** A running emulator. It stops with this process at the latest, and does not keep it alive. */
export interface Emulator extends Controls, AsyncDisposable {
  /** The server's address, such as `http://127.0.0.1:49152`. */
  readonly url: string;
  /** The address of the Blob service, which has a port of its own. */
  readonly blobUrl: string;
  /** The address of the Table service, which has a port of its own. */
  readonly tableUrl: string;
  /** The connection string to hand to an SDK. */
  readonly connectionString: string;
  /** Stops the server, which forgets everything. Under `exec --check`, findings make it reject. */
  stop(): Promise<void>;
}

export interface Controls {
  /** Moves the clock forward, by "90s" or "7d", say, to end messages' delays and leases. */
  advance(by: string): Promise<void>;
  /** Makes requests misbehave: all to one service and for good, unless the rule narrows it. */
  addFault(fault: Fault): Promise<void>;
  /** Adds a rule as `addFault` does, and gives a handle that knows how often it fires. */
  inject(fault: Fault): Promise<FaultHandle>;
  /** Removes all fault rules. */
  clearFaults(): Promise<void>;
  /** Goes back to the seed, with real time, no faults and no findings. */
  reset(): Promise<void>;
  /** Gives the managed identity only these roles until a reset. With none it may do everything. */
  assignRoles(roles: string | readonly string[]): Promise<void>;
  /** The least roles for what the managed identity has asked to do since the last reset. */
  neededRoles(): Promise<string[]>;
  /** All messages of a queue, hidden ones too, in delivery order. It changes none. */
  messages(queue: string): Promise<Message[]>;
  /** The latest 1,000 requests, oldest first. */
  requests(): Promise<Request[]>;
  /** What has happened to a message, oldest first, also after it is gone. */
  history(queue: string, messageId: string): Promise<Event[]>;
  /** The mistakes that the code under test has made since the start or the last reset. */
  findings(): Promise<Finding[]>;
  /** Waits until the queue holds no message, or rejects with what is left. */
  waitUntilEmpty(queue: string, timeout?: Timeout): Promise<void>;
  /** Waits until the queue holds at least `count` messages, hidden or not, and gives all. */
  waitForMessages(queue: string, count: number, timeout?: Timeout): Promise<Message[]>;
}

/** A duration such as "10s", which is the default, or milliseconds. */
export type Timeout = string | number;

/** A fault rule that has been added. */
export interface FaultHandle {
  readonly id: number;
  /** How often the rule has fired, also after it is removed. */
  fired(): Promise<number>;
  /** Removes the rule, if it is still there. */
  remove(): Promise<void>;
}

/** A message as its queue holds it. Times are in ISO 8601. */
export interface Message {
  id: string;
  /** As it was sent, so perhaps in base64. */
  text: string;
  state: "ready" | "delayed" | "leased";
  dequeueCount: number;
  insertionTime: string;
  expirationTime: string | null;
  nextVisibleTime: string;
  poison?: Poison;
}

/** A trigger's note on a message that it gave up on. */
export interface Poison {
  /** The id that the message had in its own queue. */
  id: string;
  attempts: number;
  /** The last failure's status, and the end of its standard error or reply. */
  reason: string;
}

/** One step in a message's history. */
export interface Event {
  type:
    | "put"
    | "received"
    | "updated"
    | "lapsed"
    | "refused"
    | "duplicated"
    | "poisoned"
    | "deleted"
    | "expired"
    | "cleared";
  time: string;
  /** The dequeue count of the delivery that it belongs to; 0 before the first. */
  attempt: number;
  client: string | null;
  leaseSeconds?: number;
}

/** A request to Queue, Blob or Table, and how it was answered. */
export interface Request {
  time: string;
  operation: NonNullable<Fault["operation"]> | null;
  queue: string | null;
  container?: string | null;
  blob?: string | null;
  /** In lower case. */
  table?: string | null;
  /** Its PartitionKey and RowKey, with a slash between them. */
  entity?: string | null;
  /** Null if a fault closed the connection. */
  status: number | null;
  errorCode: string | null;
  reason: string | null;
  /** The fault rule that fired; its id is 0 for chaos. */
  fault: { id: number; effect: Fault["effect"] } | null;
}

/** All cases of one kind of mistake on one queue. */
export interface Finding {
  kind:
    | "lease-overrun"
    | "stale-receipt"
    | "poison-loop"
    | "mixed-encoding"
    | "expired"
    | "busy-polling"
    | "unused-fault";
  queue: string | null;
  count: number;
  messageIds: string[];
  what: string;
  cure: string;
}

export interface Fault {
  effect:
    | "error"
    | "delay"
    | "disconnect"
    | "drop-reply"
    | "throttle"
    | "duplicate"
    | "reorder"
    | "short-page";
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
    | "Preflight"
    | "ListContainers"
    | "GetAccountInfo"
    | "CreateContainer"
    | "DeleteContainer"
    | "GetContainerProperties"
    | "GetContainerMetadata"
    | "SetContainerMetadata"
    | "GetContainerAcl"
    | "SetContainerAcl"
    | "LeaseContainer"
    | "ListBlobs"
    | "PutBlob"
    | "GetBlob"
    | "DeleteBlob"
    | "GetBlobProperties"
    | "SetBlobProperties"
    | "GetBlobMetadata"
    | "SetBlobMetadata"
    | "GetBlobTags"
    | "SetBlobTags"
    | "LeaseBlob"
    | "CopyBlob"
    | "AbortCopyBlob"
    | "PutBlock"
    | "PutBlockList"
    | "GetBlockList"
    | "QueryTables"
    | "CreateTable"
    | "DeleteTable"
    | "GetTableAcl"
    | "SetTableAcl"
    | "QueryEntities"
    | "GetEntity"
    | "InsertEntity"
    | "UpdateEntity"
    | "MergeEntity"
    | "InsertOrReplaceEntity"
    | "InsertOrMergeEntity"
    | "DeleteEntity"
    | "EntityGroupTransaction";
  /** A queue name; `*` and `?` are wildcards. */
  queue?: string;
  /** A container name; `*` and `?` are wildcards. */
  container?: string;
  /** A table name, in any case; `*` and `?` are wildcards. */
  table?: string;
  /** "queue" by default, unless the other fields imply another. */
  service?: "queue" | "blob" | "table";
  /** For "error"; "ServerBusy" by default. */
  code?: "ServerBusy" | "OperationTimedOut" | "InternalError";
  /** For "delay": a duration such as "500ms". */
  delay?: string;
  /** For "throttle": requests a second for each queue, container or table. */
  rate?: number;
  /** Fire at most this often. */
  times?: number;
  /** Fire for this share of the matching requests, from 0 to 1. */
  probability?: number;
  /** Decides which requests `probability` picks, and how "reorder" shuffles. */
  seed?: number;
}
