//! A blocking HTTP/1.1 client for a server on loopback, with its own Shared Key signing.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use sha2::Sha256;

use crate::{PATIENCE, Response};

/// The development account.
pub const ACCOUNT: &str = "devstoreaccount1";
/// The development account's public key.
pub const KEY: &str =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

const VERSION: &str = "2025-11-05";
/// The standard headers that Shared Key signs, in order.
const SIGNED_HEADERS: &str = "content-encoding content-language content-length content-md5 \
    content-type date if-modified-since if-match if-none-match if-unmodified-since range";

/// The HMAC-SHA256 of `text` under a base64 key, in base64: a Shared Key or SAS signature.
pub fn sign(key: &str, text: &str) -> String {
    let key = BASE64_STANDARD.decode(key).expect("the key is base64");
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    BASE64_STANDARD.encode(mac.chain_update(text).finalize().into_bytes())
}

/// Percent-encodes a query value.
pub fn encode(value: &str) -> String {
    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()
}

/// A message as the server described it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The message id.
    pub id: String,
    /// The pop receipt; empty after a peek.
    pub receipt: String,
    /// The unescaped text.
    pub text: String,
    /// How often it has been received.
    pub dequeue_count: u32,
}

impl Message {
    /// The messages in a reply to Put, Get or Peek Messages.
    pub fn all_in(response: &Response) -> Vec<Self> {
        let [ids, receipts, texts, counts] =
            ["MessageId", "PopReceipt", "MessageText", "DequeueCount"]
                .map(|name| response.elements(name));
        let message = |(i, id): (usize, String)| Self {
            id,
            receipt: receipts.get(i).cloned().unwrap_or_default(),
            text: texts.get(i).cloned().unwrap_or_default(),
            dequeue_count: counts.get(i).map_or(0, |count| count.parse().expect("a count")),
        };
        ids.into_iter().enumerate().map(message).collect()
    }

    /// The path and query that address this message in Update and Delete Message.
    pub fn path(&self, queue: &str) -> String {
        format!("/{queue}/messages/{}?popreceipt={}", self.id, encode(&self.receipt))
    }
}

/// Makes requests for one account, each on a new connection.
#[derive(Clone, Debug)]
pub struct Client {
    port: u16,
    account: String,
    key: Option<String>,
    is_for_tables: bool,
}

impl Client {
    /// A client for the development account on this port of 127.0.0.1.
    pub fn new(port: u16) -> Self {
        Self { port, account: ACCOUNT.to_owned(), key: Some(KEY.to_owned()), is_for_tables: false }
    }

    /// The same on a Table port, where a signature covers less.
    pub fn for_tables(port: u16) -> Self {
        Self { is_for_tables: true, ..Self::new(port) }
    }

    /// The same server under another account or key.
    pub fn with_account(&self, account: &str, key: &str) -> Self {
        Self { account: account.to_owned(), key: Some(key.to_owned()), ..*self }
    }

    /// The same account without an `Authorization` header.
    pub fn unsigned(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    /// Opens a connection whose reads and writes time out.
    ///
    /// # Errors
    /// If nothing listens on the port.
    pub fn connect(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(stream)
    }

    /// A signed request for a path and query below the account, such as `/orders?comp=metadata`.
    pub fn request(&self, method: &str, path: &str) -> Request {
        self.raw(method, &format!("/{}{path}", self.account))
    }

    /// A signed request for exactly this target.
    pub fn raw(&self, method: &str, target: &str) -> Request {
        self.bare(method, target)
            .header("x-ms-version", VERSION)
            .header("x-ms-date", &httpdate::fmt_http_date(SystemTime::now()))
    }

    /// An unsigned request for a path below `/_linarite/v1`, such as `/clock`.
    pub fn control(&self, method: &str, path: &str) -> Request {
        self.unsigned().bare(method, &format!("/_linarite/v1{path}"))
    }

    fn bare(&self, method: &str, target: &str) -> Request {
        Request {
            client: self.clone(),
            method: method.to_owned(),
            target: target.to_owned(),
            headers: vec![("Host".to_owned(), format!("127.0.0.1:{}", self.port))],
            body: Vec::new(),
        }
    }

    /// Creates a queue that did not exist.
    #[track_caller]
    pub fn create_queue(&self, queue: &str) {
        self.request("PUT", &format!("/{queue}")).send().expect(201);
    }

    /// Puts a message.
    #[track_caller]
    pub fn put(&self, queue: &str, text: &str) -> Message {
        let request = self.request("POST", &format!("/{queue}/messages")).message(text);
        let message = Message::all_in(&request.send().expect(201)).remove(0);
        Message { text: text.to_owned(), ..message }
    }

    /// Receives up to `count` messages and hides them for `seconds`.
    #[track_caller]
    pub fn receive(&self, queue: &str, count: u32, seconds: u32) -> Vec<Message> {
        let path = format!("/{queue}/messages?numofmessages={count}&visibilitytimeout={seconds}");
        Message::all_in(&self.request("GET", &path).send().expect(200))
    }

    /// Peeks at the first 32 visible messages.
    #[track_caller]
    pub fn peek(&self, queue: &str) -> Vec<Message> {
        let path = format!("/{queue}/messages?peekonly=true&numofmessages=32");
        Message::all_in(&self.request("GET", &path).send().expect(200))
    }

    /// Deletes a message by its pop receipt.
    #[track_caller]
    pub fn delete(&self, queue: &str, message: &Message) {
        self.request("DELETE", &message.path(queue)).send().expect(204);
    }

    /// The number of messages in a queue, hidden ones included.
    #[track_caller]
    pub fn count(&self, queue: &str) -> usize {
        let response = self.request("GET", &format!("/{queue}?comp=metadata")).send().expect(200);
        let count = response.header("x-ms-approximate-messages-count");
        count.and_then(|count| count.parse().ok()).expect("a message count")
    }
}

/// A request being built. It is signed when it is sent.
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    client: Client,
    method: String,
    target: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    /// Sets a header, spelt as given, in place of any of that name.
    pub fn header(self, name: &str, value: &str) -> Self {
        let mut request = self.without(name);
        request.headers.push((name.to_owned(), value.to_owned()));
        request
    }

    /// Whom it goes to.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Leaves out a header that would be sent.
    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self
    }

    /// Sets the body and its `Content-Length`.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        let length = self.body.len().to_string();
        self.header("Content-Length", &length)
    }

    /// Sets the body of Put or Update Message, escaping the text.
    pub fn message(self, text: &str) -> Self {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.body(format!("<QueueMessage><MessageText>{text}</MessageText></QueueMessage>"))
    }

    /// Sets a JSON body.
    pub fn json(self, value: &Value) -> Self {
        self.header("Content-Type", "application/json").body(value.to_string())
    }

    /// Sends the request and reads the response.
    #[track_caller]
    pub fn send(&self) -> Response {
        match self.try_send() {
            Ok(response) => response,
            Err(error) => panic!("{} {}: {error}", self.method, self.target),
        }
    }

    /// Like [`Self::send`], for when the server may be gone.
    ///
    /// # Errors
    /// If the connection fails or ends before the response does.
    pub fn try_send(&self) -> io::Result<Response> {
        self.send_on(&mut BufReader::new(self.client.connect()?))
    }

    /// Sends the request on a connection that stays open.
    ///
    /// # Errors
    /// If the connection fails or ends before the response does.
    pub fn send_on(&self, connection: &mut BufReader<TcpStream>) -> io::Result<Response> {
        // A server may refuse and hang up before it has read everything; its answer still counts.
        let written = connection.get_mut().write_all(&self.to_bytes());
        Response::read(connection, &self.method).map_err(|error| written.err().unwrap_or(error))
    }

    /// The signed request as it goes on the wire.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut lines = vec![format!("{} {} HTTP/1.1", self.method, self.target)];
        lines.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}")));
        if let Some(key) = &self.client.key {
            let signature = sign(key, &self.string_to_sign());
            lines.push(format!("Authorization: SharedKey {}:{signature}", self.client.account));
        }
        [lines.join("\r\n").as_bytes(), b"\r\n\r\n", &self.body].concat()
    }

    /// What Shared Key signs for this request.
    pub fn string_to_sign(&self) -> String {
        let mut headers: BTreeMap<String, &str> =
            self.headers.iter().map(|(name, value)| (name.to_lowercase(), value.trim())).collect();
        headers.retain(|name, value| (name.as_str(), *value) != ("content-length", "0"));
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        let mut lines = vec![self.method.clone()];
        if self.client.is_for_tables {
            let signed = ["content-md5", "content-type", "x-ms-date"];
            lines.extend(signed.map(|name| headers.remove(name).unwrap_or("").to_owned()));
            let comp = query.split('&').find(|pair| pair.starts_with("comp="));
            let comp = comp.map(|pair| format!("?{pair}")).unwrap_or_default();
            return format!("{}\n/{}{path}{comp}", lines.join("\n"), self.client.account);
        }
        lines.extend(SIGNED_HEADERS.split(' ').map(|n| headers.remove(n).unwrap_or("").to_owned()));

        let mut own: Vec<_> = headers.iter().filter(|(n, _)| n.starts_with("x-ms-")).collect();
        // Azure's collation skips hyphens and puts `_` before the digits.
        own.sort_by_key(|(name, _)| name.replace('-', "").replace('_', "/"));
        lines.extend(own.iter().map(|(name, value)| format!("{name}:{value}")));

        lines.push(format!("/{}{path}", self.client.account));
        let mut parameters: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let values = parameters.entry(name.to_lowercase()).or_default();
            values.push(percent_decode_str(value).decode_utf8_lossy().into_owned());
            values.sort();
        }
        lines.extend(parameters.iter().map(|(name, all)| format!("{name}:{}", all.join(","))));
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::{Client, KEY, sign};

    #[test]
    fn signs_as_the_python_sdk_does() {
        let request = Client::new(0)
            .request("PUT", "/q1x?timeout=30&comp=metadata")
            .header("x-ms-date", "Mon, 05 Jan 2026 10:00:00 GMT")
            .header("x-ms-meta-a1", "x")
            .header("x-ms-meta-A_b", "y")
            .body("");
        let signature = sign(KEY, &request.string_to_sign());
        assert_eq!(signature, "uz22wy9oVsuPtLQcULmJUSCfyko14OxJjk+E+BPo7o8=");
    }
}
