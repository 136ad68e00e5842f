//! One keep-alive connection that signs each request with `SharedKey`.

use std::{io::Write, net::Ipv4Addr, path::Path, sync::Arc, time::SystemTime};

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use httparse::Status::Complete;
use sha2::Sha256;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{
        ClientConfig, RootCertStore,
        crypto::ring,
        pki_types::{CertificateDer, ServerName, pem::PemObject},
    },
};
use tokio_util::either::Either;

use crate::Result;

const ACCOUNT: &str = "devstoreaccount1";
/// The published development key that every storage emulator accepts.
const KEY: &str =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";
const VERSION: &str = "2025-11-05";
const MAX_RESPONSE: usize = 16 << 20;

pub(crate) struct Client {
    stream: Either<TcpStream, TlsStream<TcpStream>>,
    mac: Hmac<Sha256>,
    host: String,
    date: String,
    /// Whether each request says that its body is a block blob.
    pub(crate) sends_blobs: bool,
    output: Vec<u8>,
    input: Vec<u8>,
    /// The body of the latest response.
    pub(crate) body: Vec<u8>,
}

/// A connector that trusts the certificate in this PEM file.
pub(crate) fn trusting(certificate: &Path) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(certificate)?)?;
    #[allow(deprecated, reason = "the server uses ring too")]
    let config = ClientConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
}

impl Client {
    pub(crate) async fn connect(port: u16, tls: Option<&TlsConnector>) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.set_nodelay(true)?;
        let stream = match tls {
            None => Either::Left(stream),
            Some(tls) => {
                Either::Right(tls.connect(ServerName::try_from("localhost")?, stream).await?)
            }
        };
        Ok(Self {
            stream,
            mac: Hmac::new_from_slice(&STANDARD.decode(KEY)?)?,
            host: format!("127.0.0.1:{port}"),
            // A run is shorter than the 15 minutes for which a date stays valid.
            date: httpdate::fmt_http_date(SystemTime::now()),
            sends_blobs: false,
            output: Vec::new(),
            input: Vec::with_capacity(4096),
            body: Vec::new(),
        })
    }

    /// Sends a request and returns its status. `query` must be sorted by name.
    pub(crate) async fn call(
        &mut self,
        verb: &str,
        path: &str,
        query: &[(&str, &str)],
        body: &[u8],
    ) -> Result<u16> {
        self.encode(verb, path, query, body)?;
        self.exchange().await
    }

    /// The same for Table, which signs less. `target` is percent-encoded already.
    pub(crate) async fn call_table(
        &mut self,
        verb: &str,
        target: &str,
        kind: &str,
        body: &[u8],
    ) -> Result<u16> {
        let Self { output: out, host, date, mac, .. } = self;
        let path = target.split('?').next().unwrap_or(target);
        let signed = format!("{date}\n/{ACCOUNT}/{ACCOUNT}/{path}");
        let signature = STANDARD.encode(mac.clone().chain_update(signed).finalize().into_bytes());
        out.clear();
        write!(
            out,
            "{verb} /{ACCOUNT}/{target} HTTP/1.1\r\nHost: {host}\r\nx-ms-date: {date}\r\n\
             x-ms-version: 2019-02-02\r\nAuthorization: SharedKeyLite {ACCOUNT}:{signature}\r\n\
             Accept: application/json;odata=minimalmetadata\r\nPrefer: return-no-content\r\n\
             Content-Type: {kind}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )?;
        out.extend_from_slice(body);
        self.exchange().await
    }

    async fn exchange(&mut self) -> Result<u16> {
        self.stream.write_all(&self.output).await?;
        self.stream.flush().await?;
        self.input.clear();
        while self.input.len() < MAX_RESPONSE {
            if self.stream.read_buf(&mut self.input).await? == 0 {
                return Err("connection closed".into());
            }
            if let Some(status) = decode(&self.input, &mut self.body)? {
                return Ok(status);
            }
        }
        Err("response too large".into())
    }

    fn encode(&mut self, verb: &str, path: &str, query: &[(&str, &str)], body: &[u8]) -> Result {
        let Self { output: out, host, date, .. } = self;
        let length = body.len();
        let blob_type = self.sends_blobs.then_some("x-ms-blob-type:BlockBlob");
        out.clear();
        match length {
            0 => write!(out, "{verb}\n\n\n\n\n\n")?,
            _ => write!(out, "{verb}\n\n\n{length}\n\napplication/xml\n")?,
        }
        write!(out, "\n\n\n\n\n\n")?;
        blob_type.map(|header| writeln!(out, "{header}")).transpose()?;
        write!(out, "x-ms-date:{date}\nx-ms-version:{VERSION}\n")?;
        write!(out, "/{ACCOUNT}/{ACCOUNT}/{path}")?;
        for (name, value) in query {
            write!(out, "\n{name}:{value}")?;
        }
        let signature =
            STANDARD.encode(self.mac.clone().chain_update(&out).finalize().into_bytes());

        out.clear();
        write!(out, "{verb} /{ACCOUNT}/{path}")?;
        for (index, (name, value)) in query.iter().enumerate() {
            write!(out, "{}{name}=", if index == 0 { '?' } else { '&' })?;
            for byte in value.bytes() {
                if byte.is_ascii_alphanumeric() {
                    out.push(byte);
                } else {
                    write!(out, "%{byte:02X}")?;
                }
            }
        }
        write!(
            out,
            " HTTP/1.1\r\nHost: {host}\r\nx-ms-date: {date}\r\nx-ms-version: {VERSION}\r\n\
             Authorization: SharedKey {ACCOUNT}:{signature}\r\nContent-Length: {length}\r\n"
        )?;
        blob_type.map(|header| write!(out, "{header}\r\n")).transpose()?;
        if length > 0 {
            out.extend_from_slice(b"Content-Type: application/xml\r\n");
        }
        out.extend_from_slice(b"\r\n");
        out.extend_from_slice(body);
        Ok(())
    }
}

/// Returns the status and fills `body` once `input` holds a whole response.
fn decode(input: &[u8], body: &mut Vec<u8>) -> Result<Option<u16>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Response::new(&mut headers);
    let Complete(start) = head.parse(input)? else { return Ok(None) };
    let header = |name| head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
    let mut rest = &input[start..];
    body.clear();
    if header("transfer-encoding").is_none() {
        let length = match header("content-length") {
            Some(header) => str::from_utf8(header.value)?.parse()?,
            None => 0,
        };
        let Some(data) = rest.get(..length) else { return Ok(None) };
        body.extend_from_slice(data);
        return Ok(head.code);
    }
    while let Complete((start, size)) = httparse::parse_chunk_size(rest).or(Err("bad chunk"))? {
        let end = start + usize::try_from(size)?.min(MAX_RESPONSE);
        let Some(tail) = rest.get(end + 2..) else { break };
        if size == 0 {
            return Ok(head.code);
        }
        body.extend_from_slice(&rest[start..end]);
        rest = tail;
    }
    Ok(None)
}
