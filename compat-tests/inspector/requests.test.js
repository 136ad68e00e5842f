import { equal, rejects } from "node:assert/strict";
import { QueueClient, QueueSASPermissions } from "@azure/storage-queue";
import { base64, eventually, inspect, shows, signedLines, startServer } from "./harness.js";

function withWrongKey(connectionString) {
  const wrong = connectionString.replace(/AccountKey=[^;]+/, `AccountKey=${base64("wrong")}`);
  return new QueueClient(wrong, "orders");
}

inspect("the log is live, and filters by failure and by text", async (it) => {
  const { page, open, follow, click, orders, links } = it;
  await open("requests");
  await page.getByText("No requests yet").waitFor();
  await rejects(orders.peekMessages());
  await orders.create();
  await orders.sendMessage("hello");
  await shows(links, ["PutMessage", "CreateQueue", "PeekMessages"]);
  await follow("Failures");
  await shows(page.locator("td .error"), ["QueueNotFound"]);
  await follow("All");
  await page.getByLabel("Filter requests").fill("201 put");
  await shows(links, ["PutMessage"]);

  await click("Pause");
  await orders.sendMessage("again");
  await shows(page.locator(".queue-links .tally"), ["2"]);
  await orders.sendMessage("and again");
  await shows(page.locator(".queue-links .tally"), ["3"]);
  await open("queues");
  await shows(links, ["orders"]);
  await open("requests?search=put");
  await shows(page.locator(".aside"), ["Paused"]);
  await shows(links, ["PutMessage"]);
  await click("Resume");
  await shows(links, ["PutMessage", "PutMessage", "PutMessage"]);
});

inspect("a wrong key shows the string to sign line by line", async (it) => {
  const { open, follow, connectionString, account, detail } = it;
  await rejects(withWrongKey(connectionString).peekMessages());
  await open("requests");
  await follow("PeekMessages");
  await shows(detail.locator(".refusal > *"), [
    "AuthenticationFailed",
    "The signature matches no key of the account.",
  ]);
  const lines = await signedLines(detail);
  equal(lines.Verb, "GET");
  equal(lines.Range, "");
  equal(lines.Header.split(":")[0], "x-ms-version");
  equal(lines.Resource, `/${account}/${account}/orders/messages`);
  equal(lines.Query.split(":")[0], "timeout");
});

inspect("a wrong SAS shows its signed fields by name", async (it) => {
  const { open, follow, connectionString, account, detail } = it;
  const terms = { permissions: QueueSASPermissions.parse("r"), expiresOn: new Date("2100-01-01") };
  await rejects(
    new QueueClient(withWrongKey(connectionString).generateSasUrl(terms)).peekMessages(),
  );
  await open("requests");
  await follow("PeekMessages");
  await eventually(async () => {
    const { sp, se, resource } = await signedLines(detail);
    equal([sp, se, resource].join(), `r,2100-01-01T00:00:00Z,/queue/${account}/orders`);
  });
});

inspect("the filter finds the requests that were cut", async (it) => {
  const { page, open, control, orders, links } = it;
  await orders.create();
  await control("POST", "faults", { effect: "disconnect", times: 1 });
  await rejects(orders.sendMessage("lost"));
  await open("requests");
  await page.getByLabel("Filter requests").fill("cut");
  await shows(links, ["PutMessage"]);
});

inspect("a misspelt account and a bad queue name each get a row that says why", async (it) => {
  const { t, page, links, detail } = it;
  const server = await startServer();
  t.after(server.stop);
  await page.goto(`${server.url}#/devstoreaccount1/requests`);
  await fetch(new URL("/devstoreacount1/orders?sig=secret", server.url), { method: "PUT" });
  await page.getByRole("row", { name: /404 PUT .devstoreacount1.orders .*no account/ }).waitFor();
  await fetch(new URL("/devstoreaccount1/My_Queue/messages", server.url));
  await page.getByRole("row", { name: /400 GET .*My_Queue.*may hold only a-z/ }).waitFor();
  await links.last().click();
  await detail.getByText("There is no account 'devstoreacount1'").waitFor();
});
