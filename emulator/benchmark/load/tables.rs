//! The requests of the Table workloads, and what their answers must hold.

use std::fmt::Write;

use crate::{Options, Result, Workload, client::Client};

const JSON: &str = "application/json";
const ROWS: usize = 100;
/// A prime, so that reads go all over the table.
const STRIDE: usize = 7919;

pub(crate) async fn create(client: &mut Client, table: &str) -> Result {
    let body = format!(r#"{{"TableName":"{table}"}}"#);
    match client.call_table("POST", "Tables", JSON, body.as_bytes()).await? {
        201 | 204 | 409 => Ok(()),
        status => Err(format!("creating {table} returned {status}").into()),
    }
}

fn entity(number: usize, text: &str) -> String {
    let (partition, row) = (number / ROWS, number % ROWS);
    format!(
        r#"{{"PartitionKey":"p{partition}","RowKey":"r{row}","Text":"{text}","Attempts":{row},"Done":false,"Due@odata.type":"Edm.DateTime","Due":"2030-01-31T12:00:00Z"}}"#
    )
}

fn transaction(table: &str, partition: usize, text: &str) -> Result<String> {
    let mut body =
        "--batch_1\r\nContent-Type: multipart/mixed; boundary=changeset_1\r\n\r\n".to_owned();
    for number in partition * ROWS..(partition + 1) * ROWS {
        write!(
            body,
            "--changeset_1\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n\r\n\
             POST http://127.0.0.1/devstoreaccount1/{table} HTTP/1.1\r\nContent-Type: {JSON}\r\n\
             Accept: {JSON};odata=minimalmetadata\r\nPrefer: return-no-content\r\n\r\n{}\r\n",
            entity(number, text)
        )?;
    }
    Ok(body + "--changeset_1--\r\n--batch_1--\r\n")
}

pub(crate) async fn call(client: &mut Client, options: &Options, ticket: usize) -> Result {
    let (table, text) = (&options.prefix, "x".repeat(options.size as usize));
    let some = ticket * STRIDE % (options.partitions * ROWS);
    let (partition, row) = (some / ROWS, some % ROWS);
    let get = async |client: &mut Client, rest: String| {
        client.call_table("GET", &format!("{table}{rest}"), JSON, b"").await
    };
    let (status, expected) = match options.workload {
        Workload::Insert => (
            client.call_table("POST", table, JSON, entity(ticket, &text).as_bytes()).await?,
            (204, "", 1),
        ),
        Workload::Transact => {
            let (kind, body) =
                ("multipart/mixed; boundary=batch_1", transaction(table, ticket, &text)?);
            (
                client.call_table("POST", "$batch", kind, body.as_bytes()).await?,
                (202, "HTTP/1.1 204", ROWS),
            )
        }
        Workload::Read => (
            get(client, format!("(PartitionKey='p{partition}',RowKey='r{row}')")).await?,
            (200, "\"Text\"", 1),
        ),
        Workload::Query => (
            get(client, format!("()?$filter=PartitionKey%20eq%20'p{partition}'")).await?,
            (200, "\"Text\"", ROWS),
        ),
        _ => (get(client, "()?$filter=Attempts%20lt%200".into()).await?, (200, "\"Text\"", 0)),
    };
    let found = (status, expected.1, str::from_utf8(&client.body)?.matches(expected.1).count());
    if found == expected { Ok(()) } else { Err(format!("got {found:?}, not {expected:?}").into()) }
}
