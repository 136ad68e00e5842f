//! Reads an HTTP/1.1 response, keeping it as it was on the wire.

use std::io::{self, BufRead, ErrorKind, Read};

use serde_json::Value;

/// A complete response.
#[derive(Clone, Debug)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The reason phrase, in which Azure repeats an error's text.
    pub reason: String,
    /// The headers in wire order, names spelt as they were sent.
    pub headers: Vec<(String, String)>,
    /// The body, without any chunk framing.
    pub body: String,
}

impl Response {
    /// Reads one response to a request with this method.
    ///
    /// # Errors
    /// If the connection ends early or does not speak HTTP.
    pub fn read(from: &mut impl BufRead, method: &str) -> io::Result<Self> {
        let first = line(from)?;
        let mut parts = first.splitn(3, ' ').skip(1);
        let status = parts.next().and_then(|s| s.parse().ok()).ok_or_else(|| invalid(&first))?;
        let reason = parts.next().unwrap_or_default().to_owned();
        let mut response = Self { status, reason, headers: Vec::new(), body: String::new() };
        while let Some((name, value)) = line(from)?.split_once(':') {
            response.headers.push((name.to_owned(), value.trim().to_owned()));
        }
        if method == "HEAD" || matches!(status, 100..200 | 204 | 304) {
            return Ok(response);
        }
        let mut body = Vec::new();
        if response.header("transfer-encoding") == Some("chunked") {
            while read_sized(&line(from)?, from, 16, &mut body)? > 0 {
                line(from)?;
            }
            line(from)?;
        } else if let Some(length) = response.header("content-length") {
            read_sized(length, from, 10, &mut body)?;
        } else {
            from.read_to_end(&mut body)?;
        }
        response.body = String::from_utf8(body).map_err(|_| invalid("a body that is not UTF-8"))?;
        Ok(response)
    }

    /// Asserts the status, showing the whole response if it differs.
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    /// Asserts the status and Azure's error code.
    #[track_caller]
    pub fn expect_error(self, status: u16, code: &str) -> Self {
        assert_eq!((self.status, self.error_code()), (status, Some(code)), "{self:#?}");
        self
    }

    /// The first header of this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(n, _)| n.eq_ignore_ascii_case(name)).map(|(_, v)| v.as_str())
    }

    /// Azure's error code.
    pub fn error_code(&self) -> Option<&str> {
        // Table has it only in the body.
        let in_body = || self.body.strip_prefix(r#"{"odata.error":{"code":""#)?.split('"').next();
        self.header("x-ms-error-code").or_else(in_body)
    }

    /// The unescaped text of the first XML element of this name.
    #[track_caller]
    pub fn element(&self, name: &str) -> String {
        let Some(text) = self.elements(name).into_iter().next() else {
            panic!("no <{name}> in {self:#?}")
        };
        text
    }

    /// The unescaped text of every XML element of this name.
    pub fn elements(&self, name: &str) -> Vec<String> {
        let close = format!("</{name}>");
        let text = |rest: &str| match rest.strip_prefix('>') {
            Some(inner) => inner.split_once(&close).map(|(text, _)| unescape(text)),
            None => rest.trim_start().starts_with("/>").then(String::new),
        };
        self.body.split(&format!("<{name}")).skip(1).filter_map(text).collect()
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        let Ok(value) = serde_json::from_str(&self.body) else { panic!("not JSON: {self:#?}") };
        value
    }
}

fn line(from: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    from.read_line(&mut line)?;
    line.strip_suffix("\r\n").map(str::to_owned).ok_or_else(|| ErrorKind::UnexpectedEof.into())
}

fn read_sized(size: &str, from: &mut impl Read, radix: u32, to: &mut Vec<u8>) -> io::Result<usize> {
    let size = usize::from_str_radix(size, radix).map_err(|_| invalid(size))?;
    let start = to.len();
    to.resize(start + size, 0);
    from.read_exact(&mut to[start..]).map(|()| size)
}

fn invalid(what: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("unexpected in a response: {what}"))
}

fn unescape(text: &str) -> String {
    // `&amp;` comes last, or text would be unescaped twice.
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&#xD;", "\r"),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(text.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
}
