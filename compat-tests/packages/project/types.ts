// Compiled against the installed package, and never run.

import { type Emulator, type Fault, start } from "linarite";

await using emulator: Emulator = await start({ queues: ["orders"], strict: true });
const busy: Fault = { effect: "error", code: "ServerBusy", operation: "PutMessage", times: 2 };
await emulator.addFault(busy);
await emulator.advance("31s");

await using blobs = await start({ containers: ["uploads"] });
blobs.blobUrl satisfies string;
await blobs.addFault({ effect: "error", service: "blob", operation: "PutBlob", container: "up*" });

const fault = await emulator.inject(busy);
(await fault.fired()) satisfies number;
const [message] = await emulator.waitForMessages("orders-poison", 1, "5s");
message.poison?.reason satisfies string | undefined;
(await emulator.history("orders", message.id)).filter((event) => event.type === "lapsed");
(await emulator.requests()).filter((request) => request.operation === "PutMessage");

// @ts-expect-error: there is no such kind.
(await emulator.findings()).filter((finding) => finding.kind === "late");
// @ts-expect-error: a number has no unit.
await emulator.advance(31);
// @ts-expect-error: there is no such effect.
await emulator.addFault({ effect: "explode" });
await emulator.addFault({ effect: "short-page", service: "table", table: "jobs*" });
// @ts-expect-error: Files is not emulated.
await emulator.addFault({ effect: "error", service: "file" });
