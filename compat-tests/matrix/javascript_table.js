// Scenarios for `@azure/data-tables`, each with a new table.

import { deepEqual, equal, ok, rejects } from "node:assert/strict";
import {
  AzureNamedKeyCredential,
  AzureSASCredential,
  generateAccountSas,
  generateTableSas,
  odata,
  TableClient,
  TableServiceClient,
} from "@azure/data-tables";
import { report } from "./report.js";
import { fakeCredential, inHours } from "./support.js";

const { MATRIX_ACCOUNT: ACCOUNT, MATRIX_KEY: KEY, MATRIX_URL: URL } = process.env;
const OWNER = new AzureNamedKeyCredential(ACCOUNT, KEY);
/** A retry would hide a fault. The SDK writes into its options. */
const options = () => ({ allowInsecureConnection: true, retryOptions: { maxRetries: 0 } });
const service = new TableServiceClient(URL, OWNER, options());

const connect = (name, credential, url = URL) => new TableClient(url, name, credential, options());
const under = (sas, table) => connect(table.tableName, new AzureSASCredential(sas));
const job = (row, properties) => ({ partitionKey: "jobs", rowKey: `${row}`, ...properties });
const accountUrl = (name) =>
  process.env.MATRIX_QUEUE_URL.replace(`/${ACCOUNT}`, `/_linarite/v1/accounts/${name}`);
const own = ({ etag, timestamp, "odata.metadata": _, ...properties }) => properties;

async function every(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

async function rows(table, queryOptions) {
  return (await every(table.listEntities({ queryOptions }))).map(({ rowKey }) => rowKey).join(" ");
}

function fill(table, length) {
  return table.submitTransaction(Array.from({ length }, (_, N) => ["create", job(N, { N })]));
}

function refused(call, statusCode, code) {
  return rejects(call, (error) => {
    deepEqual(
      [error.statusCode, error.code ?? error.details?.odataError?.code],
      [statusCode, code],
    );
    return true;
  });
}

const scenarios = {
  async tables(table) {
    const name = table.tableName;
    await table.createTable();
    await service.createTable(`${name}B`);
    const filter = odata`TableName ge ${name} and TableName lt ${`${name}{`}`;
    const pages = await every(
      service.listTables({ queryOptions: { filter } }).byPage({ maxPageSize: 1 }),
    );
    deepEqual(
      pages.map(([{ name }]) => name),
      [name, `${name}B`],
    );
    await table.deleteTable();
    await refused(table.createEntity(job(1)), 404, "TableNotFound");
  },

  async types(table) {
    const entity = job("it's ž+%20,(x)", {
      text: "a\n😀",
      yes: true,
      small: -7,
      big: 2n ** 62n,
      fine: 0.1 + 0.2,
      when: new Date("2030-01-31T12:00:00.120Z"),
      id: { type: "Guid", value: "5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77" },
      bytes: Buffer.from([0, 255]),
    });
    await table.createEntity(entity);
    const read = await table.getEntity("jobs", entity.rowKey);
    deepEqual(own(read), entity);
    await table.updateEntity(read, "Replace", { etag: read.etag });
    deepEqual(own(await table.getEntity("jobs", entity.rowKey)), entity);
  },

  async etags(table) {
    const { etag } = await table.createEntity(job(1, { a: 1, b: 1 }));
    await refused(table.createEntity(job(1)), 409, "EntityAlreadyExists");
    await table.updateEntity(job(1, { a: 2 }), "Merge", { etag });
    for (const mode of ["Merge", "Replace"]) {
      await refused(table.updateEntity(job(1), mode, { etag }), 412, "UpdateConditionNotSatisfied");
    }
    await table.upsertEntity(job(1, { c: 3 }));
    const read = await table.getEntity("jobs", "1");
    deepEqual(own(read), job(1, { a: 2, b: 1, c: 3 }));
    await table.deleteEntity("jobs", "1", { etag: read.etag });
    await refused(table.getEntity("jobs", "1"), 404, "ResourceNotFound");
  },

  async queries(table) {
    await fill(table, 7);
    equal(
      await rows(table, {
        filter: odata`N gt ${2} and RowKey ne ${"it's"} and Timestamp gt ${inHours(-24)}`,
      }),
      "3 4 5 6",
    );
    // An empty key must not end the pages.
    for (const rowKey of ["", "a"]) await table.createEntity({ partitionKey: "", rowKey });
    equal((await every(table.listEntities().byPage({ maxPageSize: 1 }))).length, 9);
    const selected = await every(
      table.listEntities({ queryOptions: { filter: "N eq 1", select: ["N"] } }),
    );
    deepEqual(selected.map(own), [{ N: 1 }]);
  },

  async transactions(table) {
    await fill(table, 3);
    const changes = [
      ["update", job(0, { m: 1 })],
      ["delete", job(1)],
      ["upsert", job(3)],
    ];
    await refused(
      table.submitTransaction([...changes, ["create", job(2)]]),
      409,
      "EntityAlreadyExists",
    );
    equal(await rows(table), "0 1 2");
    const { subResponses } = await table.submitTransaction(changes);
    const read = await table.getEntity("jobs", "0");
    deepEqual([own(read), read.etag], [job(0, { N: 0, m: 1 }), subResponses[0].etag]);
  },

  async policies(table) {
    const policies = [{ id: "workers", accessPolicy: { permission: "ra", expiry: inHours(1) } }];
    await table.setAccessPolicy(policies);
    deepEqual([...(await table.getAccessPolicy())], policies);
  },

  /** Under this name, the SDK takes any account but `devstoreaccount1` for Cosmos DB. */
  async localhost({ tableName }) {
    await fetch(accountUrl("cosmic"), { method: "PUT", body: JSON.stringify({ key: KEY }) });
    const url = URL.replace("127.0.0.1", "localhost").replace(`/${ACCOUNT}`, "/cosmic");
    const table = connect(tableName, new AzureNamedKeyCredential("cosmic", KEY), url);
    await table.createTable();
    await scenarios.etags(table);
    await scenarios.transactions(table);
  },

  async "account-sas"(table) {
    const permissions = { query: true, add: true };
    const limited = under(
      generateAccountSas(OWNER, { permissions, resourceTypes: "o", expiresOn: inHours(1) }),
      table,
    );
    await limited.createEntity(job(1));
    equal(await rows(limited), "1");
    await refused(limited.upsertEntity(job(1)), 403, "AuthorizationPermissionMismatch");
  },

  async "service-sas"(table) {
    await fill(table, 5);
    const keys = {
      startPartitionKey: "jobs",
      startRowKey: "1",
      endPartitionKey: "jobs",
      endRowKey: "3",
    };
    const terms = { permissions: { query: true, delete: true }, expiresOn: inHours(1), ...keys };
    const limited = under(generateTableSas(table.tableName, OWNER, terms), table);
    await limited.submitTransaction([["delete", job(2)]]);
    equal(await rows(limited), "1 3");
    await refused(limited.deleteEntity("jobs", "4"), 403, "AuthorizationFailure");
  },

  async "policy-sas"(table) {
    await table.setAccessPolicy([{ id: "workers", accessPolicy: { start: inHours(-1) } }]);
    // The SDK always puts permissions and an expiry in the URL.
    const terms = {
      identifier: "workers",
      permissions: { query: true, add: true },
      expiresOn: inHours(1),
    };
    const limited = under(generateTableSas(table.tableName, OWNER, terms), table);
    await fill(limited, 2);
    await table.setAccessPolicy([]);
    await refused(rows(limited), 403, "AuthenticationFailed");
  },

  async properties() {
    const rule = {
      allowedOrigins: "http://app",
      allowedMethods: "GET",
      allowedHeaders: "",
      exposedHeaders: "",
      maxAgeInSeconds: 5,
    };
    await service.setProperties({ cors: [rule] });
    deepEqual((await service.getProperties()).cors, [rule]);
  },

  async "short-page"(table) {
    await fill(table, 9);
    await fetch(`${accountUrl(ACCOUNT)}/faults`, {
      method: "POST",
      body: JSON.stringify({ effect: "short-page", table: table.tableName }),
    });
    ok((await every(table.listEntities().byPage())).length > 1);
    equal(await rows(table), "0 1 2 3 4 5 6 7 8");
  },

  oauth: ({ tableName }) =>
    scenarios.transactions(connect(tableName, fakeCredential(process.env.MATRIX_TOKEN))),
};

await report(async (name) => {
  const table = connect(name.replaceAll("-", ""), OWNER);
  await table.createTable();
  return table;
}, scenarios);
