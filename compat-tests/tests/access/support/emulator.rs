//! A server with one queue, reached over HTTP or HTTPS.

use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use compat_tests::{ACCOUNT, Client, KEY, Request, Response, Server, wait_until};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::Sas;

pub(crate) const QUEUE: &str = "orders";
pub(crate) const PEEK: &str = "/orders/messages?peekonly=true";
pub(crate) const FAILED: &str = "AuthenticationFailed";

/// Success, or the code of a 403 and a part of its explanation.
pub(crate) type Verdict<'a> = Result<(), (&'a str, &'a str)>;

pub(crate) struct Emulator {
    pub(crate) server: Server,
    tls: Option<Arc<ClientConfig>>,
}

impl Emulator {
    /// Keeps nothing on disk.
    pub(crate) fn http() -> Self {
        Self::start(&["--in-memory"])
    }

    /// Keeps nothing on disk, and takes tokens.
    pub(crate) fn https() -> Self {
        Self::start(&["--in-memory", "--tls", "--oauth", "basic"])
    }

    /// With `--tls`, trusts the certificate that the server names.
    pub(crate) fn start(args: &[&str]) -> Self {
        let server = Server::start(&[&["--queue", QUEUE], args].concat());
        if args.contains(&"--tls") {
            let certificate = server.announced("Certificate: ");
            return Self::trusting(server, certificate.as_ref());
        }
        Self { server, tls: None }
    }

    pub(crate) fn trusting(server: Server, certificate: &Path) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(certificate).unwrap()).unwrap();
        #[allow(deprecated, reason = "the other provider is slow to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let tls = builder.with_root_certificates(roots).with_no_client_auth();
        Self { server, tls: Some(Arc::new(tls)) }
    }

    pub(crate) fn owner(&self) -> Client {
        self.with_key(KEY)
    }

    pub(crate) fn with_key(&self, key: &str) -> Client {
        self.server.client().with_account(ACCOUNT, key)
    }

    pub(crate) fn guest(&self) -> Client {
        self.server.client().unsigned()
    }

    pub(crate) fn with_sas(&self, sas: &Sas, method: &str, path: &str) -> Request {
        self.guest().request(method, &sas.append_to(path))
    }

    pub(crate) fn with_token(&self, token: &str, method: &str, path: &str) -> Request {
        self.guest().request(method, path).header("Authorization", &format!("Bearer {token}"))
    }

    #[track_caller]
    pub(crate) fn send(&self, request: &Request) -> Response {
        self.send_as("127.0.0.1", request).expect("a response")
    }

    /// Goes to loopback, but over HTTPS wants a certificate for `name`.
    pub(crate) fn send_as(&self, name: &'static str, request: &Request) -> io::Result<Response> {
        let Some(tls) = &self.tls else { return request.try_send() };
        let session = ClientConnection::new(tls.clone(), name.try_into().unwrap()).unwrap();
        let mut stream = StreamOwned::new(session, request.client().connect()?);
        let bytes = request.to_bytes();
        stream.write_all(&bytes)?;
        let method = if bytes.starts_with(b"HEAD ") { "HEAD" } else { "GET" };
        Response::read(&mut BufReader::new(stream), method)
    }

    /// Asserts a refusal that tells both the client and the log `why`.
    #[track_caller]
    pub(crate) fn refuses(
        &self,
        request: &Request,
        status: u16,
        code: &str,
        why: &str,
    ) -> Response {
        let response = self.send(request);
        let details = ["AuthenticationErrorDetail", "MessageDetails", "Reason"];
        let detail = details.map(|name| response.elements(name).concat()).concat();
        assert!(
            (response.status, response.error_code()) == (status, Some(code))
                && detail.contains(why),
            "expected {status} {code} with {why:?}\n{request:?}\n{response:#?}"
        );
        let (code, why) = (format!(" {code}: "), why.replace('\n', "\\n"));
        wait_until(&format!("{why:?} in the log"), || {
            let says_why =
                |line: &str| line.split_once(&code).is_some_and(|(_, s)| s.contains(&why));
            self.server.stdout().lines().any(says_why).then_some(())
        });
        response
    }

    #[track_caller]
    pub(crate) fn judges(&self, request: &Request, verdict: Verdict<'_>) {
        if let Err((code, why)) = verdict {
            self.refuses(request, 403, code, why);
        } else {
            let response = self.send(request);
            assert!((200..300).contains(&response.status), "{request:?}\n{response:#?}");
        }
    }

    /// Asserts what becomes of a peek under this SAS.
    #[track_caller]
    pub(crate) fn judges_sas(&self, sas: &Sas, verdict: Verdict<'_>) {
        self.judges(&self.with_sas(sas, "GET", PEEK), verdict);
    }

    /// Replaces the queue's policies with one that holds these elements.
    #[track_caller]
    pub(crate) fn set_policy(&self, id: &str, elements: &[(&str, &str)]) {
        let elements: Vec<_> =
            elements.iter().map(|(name, text)| format!("<{name}>{text}</{name}>")).collect();
        let body = format!(
            "<SignedIdentifiers><SignedIdentifier><Id>{id}</Id><AccessPolicy>{}</AccessPolicy>\
             </SignedIdentifier></SignedIdentifiers>",
            elements.concat()
        );
        self.send(&self.owner().request("PUT", "/orders?comp=acl").body(body)).expect(204);
    }
}
