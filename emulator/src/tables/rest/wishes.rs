//! What the headers of a request ask, whether it stands alone or within a transaction.

use hyper::HeaderMap;

use crate::{
    azure::{Code, Error, Query},
    tables::{
        model::Condition,
        odata::{Annotated, parse_condition},
    },
};

/// How much an answer says about its own JSON.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Metadata {
    None,
    #[default]
    Minimal,
    Full,
}

impl Metadata {
    pub(super) fn content_type(self) -> &'static str {
        match self {
            Self::None => "application/json;odata=nometadata;streaming=true;charset=utf-8",
            Self::Minimal => "application/json;odata=minimalmetadata;streaming=true;charset=utf-8",
            Self::Full => "application/json;odata=fullmetadata;streaming=true;charset=utf-8",
        }
    }

    pub(super) fn annotated(self) -> Annotated {
        match self {
            Self::None => Annotated::None,
            Self::Minimal => Annotated::Unclear,
            Self::Full => Annotated::AlsoTimestamp,
        }
    }
}

pub(super) const NO_CONTENT: &str = "return-no-content";

#[derive(Clone, Copy, Default)]
pub(super) struct Wishes<'a> {
    pub(super) accept: &'a str,
    pub(super) content_type: &'a str,
    pub(super) content_id: Option<&'a str>,
    /// Only one that can be applied.
    pub(super) prefer: Option<&'static str>,
    pub(super) if_match: Option<&'a str>,
    has_if_none_match: bool,
    /// The last `X-HTTP-Method`, and how many there are.
    tunnelled: (&'a str, usize),
}

fn no_atom() -> Error {
    Error::explained(
        Code::AtomFormatNotSupported,
        "Linarite speaks only JSON, as Azure does since 2015-12-11",
    )
}

impl<'a> Wishes<'a> {
    pub(super) fn of(headers: &'a HeaderMap) -> Self {
        let mut wishes = Self::default();
        headers
            .iter()
            .for_each(|(name, value)| wishes.add(name.as_str(), value.to_str().unwrap_or("?")));
        wishes
    }

    pub(super) fn add(&mut self, name: &str, value: &'a str) {
        let is = |known: &str| name.eq_ignore_ascii_case(known);
        if is("accept") {
            self.accept = value;
        } else if is("content-type") {
            self.content_type = value;
        } else if is("content-id") {
            self.content_id = Some(value);
        } else if is("prefer") {
            self.prefer = [NO_CONTENT, "return-content"]
                .into_iter()
                .find(|known| value.eq_ignore_ascii_case(known));
        } else if is("if-match") {
            self.if_match = Some(value);
        } else if is("if-none-match") {
            self.has_if_none_match = true;
        } else if is("x-http-method") {
            self.tunnelled = (value, self.tunnelled.1 + 1);
        }
    }

    /// For a delete, to which Azure applies none.
    pub(super) fn without_preference(self) -> Self {
        Self { prefer: None, ..self }
    }

    /// The verb that is meant, which a POST may carry in a header.
    pub(super) fn verb(&self, sent: &'a str) -> Result<&'a str, Error> {
        let (code, why) = match self.tunnelled {
            (_, 0) => return Ok(sent),
            _ if sent != "POST" => (Code::XMethodNotUsingPost, "X-HTTP-Method goes only with POST"),
            (verb @ ("MERGE" | "PATCH" | "PUT" | "DELETE"), 1) => return Ok(verb),
            (_, 1) => {
                (Code::XMethodIncorrectValue, "X-HTTP-Method must be MERGE, PATCH, PUT or DELETE")
            }
            _ => (Code::XMethodIncorrectCount, "X-HTTP-Method is there more than once"),
        };
        Err(Error::new(code, why))
    }

    pub(super) fn metadata(&self, query: &Query<'_>) -> Result<Metadata, Error> {
        let format = query.get("$format").unwrap_or(self.accept).to_ascii_lowercase();
        if format.contains("nometadata") {
            Ok(Metadata::None)
        } else if format.contains("minimalmetadata") {
            Ok(Metadata::Minimal)
        } else if format.contains("fullmetadata") {
            Ok(Metadata::Full)
        } else if format.contains("verbose") {
            Err(Error::explained(
                Code::JsonFormatNotSupported,
                "ask for nometadata, minimalmetadata or fullmetadata",
            ))
        } else if format.contains("atom") && !format.contains("json") {
            Err(no_atom())
        } else {
            Ok(Metadata::Minimal)
        }
    }

    pub(super) fn check_body_type(&self) -> Result<(), Error> {
        if self.content_type.contains("atom+xml") { Err(no_atom()) } else { Ok(()) }
    }

    pub(super) fn condition(&self) -> Result<Option<Condition>, Error> {
        if self.has_if_none_match {
            return Err(Error::explained(
                Code::InvalidInput,
                "a write takes no If-None-Match; an insert fails if the entity exists",
            ));
        }
        self.if_match.map(parse_condition).transpose()
    }
}
