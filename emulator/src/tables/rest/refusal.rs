//! The forms of Table's errors.

use hyper::{
    StatusCode,
    header::{self, HeaderValue},
    http::request::Parts,
};

use super::{answer::Answer, wishes::Wishes};
use crate::{
    azure::{Code, Query, Writer, body},
    service::{Refused, Reply},
    tables::odata::Json,
};

/// The front of Azure refuses credentials and `comp=` requests itself, in XML unless JSON is asked
/// for. All else gets the JSON of the service behind it.
pub(super) fn reply(
    refused: Refused<'_>,
    head: &Parts,
    query: &Query<'_>,
    is_routed: bool,
) -> Reply {
    let (wishes, code) = (Wishes::of(&head.headers), refused.error.code);
    let is_unknown_caller =
        code == Code::AuthenticationFailed || code.status() == StatusCode::UNAUTHORIZED;
    let is_in_xml = query.get("comp").is_some() || head.method == "OPTIONS";
    if !is_unknown_caller && !is_in_xml {
        let wishes = if head.method == "DELETE" { wishes.without_preference() } else { wishes };
        return answer(refused, None, &wishes, query, is_routed)
            .into_reply()
            .with(|extra| extra.headers.extend(refused.own_header()));
    }
    let (mut headers, extensions) = refused.named();
    let (content_type, bytes) = if wishes.accept.contains("json") && !is_in_xml {
        ("application/json", json(refused, None))
    } else {
        ("application/xml", xml(refused))
    };
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    Reply::content(code.status(), headers, extensions, Some(body::whole(bytes)))
        .with(|extra| extra.omits_version = is_unknown_caller)
}

/// `position` is that of the operation in its transaction.
pub(super) fn answer(
    refused: Refused<'_>,
    position: Option<usize>,
    wishes: &Wishes<'_>,
    query: &Query<'_>,
    is_routed: bool,
) -> Answer {
    let code = refused.error.code;
    let is_early = !is_routed
        || matches!(
            code,
            Code::InvalidInput
                | Code::InvalidInputInWords
                | Code::TableNotFound
                | Code::ConditionNotMet
                | Code::PropertyNameInvalid
        );
    let answer = Answer::json(wishes.metadata(query).unwrap_or_default(), json(refused, position));
    Answer { status: code.status(), is_early, preference: wishes.prefer, ..answer }
}

fn message(Refused { error, request_id, now }: Refused<'_>) -> String {
    format!("{}\nRequestId:{request_id}\nTime:{now}", error.message())
}

/// The cause is a last line of the message, since a further member garbles it in Python.
fn json(refused: Refused<'_>, position: Option<usize>) -> Vec<u8> {
    let (error, position) =
        (refused.error, position.map(|index| format!("{index}:")).unwrap_or_default());
    let tells_cause = error.is_explained() && error.code != Code::AuthenticationFailed;
    let (label, cause) = if tells_cause { ("\nReason:", &*error.why) } else { ("", "") };
    let mut json = Json::default();
    json.raw(r#"{"odata.error":{"#);
    json.text("code", &[error.code.name()]);
    json.raw(r#","message":{"lang":"en-US""#);
    json.text("value", &[&position, &message(refused), label, cause]);
    json.raw("}}}");
    json.finish()
}

fn xml(refused: Refused<'_>) -> Vec<u8> {
    let mut xml = Writer::new(512);
    xml.raw(
        r#"<m:error xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata">"#,
    );
    xml.text("m:code", refused.error.code.name());
    xml.raw(r#"<m:message xml:lang="en-US">"#);
    xml.raw(quick_xml::escape::partial_escape(message(refused)).as_bytes());
    xml.raw("</m:message></m:error>");
    xml.finish_bare()
}
