//! Reads a `$filter`.
//!
//! ```text
//! any  := all ("or" all)*
//! all  := term ("and" term)*
//! term := "not" term | "(" any ")" | "true" | "false" | NAME OP literal | literal OP NAME
//! ```

use uuid::Uuid;

use super::Value;
use crate::azure::{Code, Error, Timestamp};

/// Orleans sends 201 comparisons, in some 20 KB.
const MAX_FILTER_BYTES: usize = 48 * 1024;
/// The .NET SDKs add a level of brackets for each comparison.
const MAX_DEPTH: usize = 256;

#[derive(Debug)]
pub(super) enum Node {
    Always(bool),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
    Compare(Subject, Operator, Value),
}

#[derive(Debug, PartialEq)]
pub(super) enum Subject {
    Partition,
    Row,
    Timestamp,
    Property(Box<str>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Eq,
    Ne,
    Gt,
    Ge,
    Lt,
    Le,
}

/// Each with its word, and the one that says the same with the sides swapped.
const OPERATORS: [(&str, Operator, Operator); 6] = [
    ("eq", Operator::Eq, Operator::Eq),
    ("ne", Operator::Ne, Operator::Ne),
    ("gt", Operator::Gt, Operator::Lt),
    ("ge", Operator::Ge, Operator::Le),
    ("lt", Operator::Lt, Operator::Gt),
    ("le", Operator::Le, Operator::Ge),
];

enum Operand {
    Subject(Subject),
    Literal(Value),
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    comparisons: usize,
}

fn refuse(why: String) -> Error {
    Error::new(Code::InvalidInputInWords, why)
}

/// Also counts the comparisons.
pub(super) fn parse(text: &str) -> Result<(Node, usize), Error> {
    if text.len() > MAX_FILTER_BYTES {
        return Err(refuse(format!("The filter is over the limit of {MAX_FILTER_BYTES} bytes.")));
    }
    if text.trim().is_empty() {
        return Ok((Node::Always(true), 0));
    }
    let mut parser = Parser { text, rest: text, comparisons: 0 };
    let root = parser.any(0)?;
    if parser.rest.trim().is_empty() {
        Ok((root, parser.comparisons))
    } else {
        Err(parser.unexpected())
    }
}

/// Reads a text in single quotes, within which two stand for one. Also gives what follows.
pub(crate) fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut content, mut rest) = (String::new(), text.strip_prefix('\'')?);
    loop {
        let (piece, after) = rest.split_once('\'')?;
        content.push_str(piece);
        let Some(after) = after.strip_prefix('\'') else { return Some((content, after)) };
        content.push('\'');
        rest = after;
    }
}

impl<'a> Parser<'a> {
    /// The name, keyword or number that comes next, or else one sign. It is empty at the end.
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        let is_sign = |c: char| c.is_whitespace() || "()',".contains(c);
        let first = self.rest.chars().next().map_or(0, char::len_utf8);
        &self.rest[..self.rest.find(is_sign).unwrap_or(self.rest.len()).max(first)]
    }

    fn next(&mut self) -> &'a str {
        let word = self.peek();
        self.rest = &self.rest[word.len()..];
        word
    }

    fn take(&mut self, word: &str) -> bool {
        let is_there = self.peek() == word;
        if is_there {
            self.next();
        }
        is_there
    }

    /// Azure names the position behind the word that it did not expect.
    fn unexpected(&mut self) -> Error {
        self.next();
        self.syntax_error()
    }

    fn syntax_error(&self) -> Error {
        let position = self.text[..self.text.len() - self.rest.len()].encode_utf16().count();
        refuse(format!("Syntax error at position {position} in '{:.2000}'.", self.text))
    }

    fn any(&mut self, depth: usize) -> Result<Node, Error> {
        self.joined("or", Node::Any, |parser| {
            parser.joined("and", Node::All, |parser| parser.term(depth))
        })
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Node>) -> Node,
        part: impl Fn(&mut Self) -> Result<Node, Error>,
    ) -> Result<Node, Error> {
        let mut nodes = vec![part(self)?];
        while self.take(word) {
            nodes.push(part(self)?);
        }
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { join(nodes) })
    }

    fn term(&mut self, depth: usize) -> Result<Node, Error> {
        if depth > MAX_DEPTH {
            return Err(refuse(format!("The filter is nested more than {MAX_DEPTH} levels deep.")));
        }
        if self.take("not") {
            return Ok(Node::Not(self.term(depth + 1)?.into()));
        }
        if !self.take("(") {
            return self.comparison();
        }
        let inner = self.any(depth + 1)?;
        if self.take(")") { Ok(inner) } else { Err(self.unexpected()) }
    }

    fn comparison(&mut self) -> Result<Node, Error> {
        let left = self.operand()?;
        let Some(&(_, operator, swapped)) = OPERATORS.iter().find(|(word, ..)| self.take(word))
        else {
            return match left {
                Operand::Literal(Value::Boolean(truth)) => Ok(Node::Always(truth)),
                _ => Err(self.unexpected()),
            };
        };
        self.comparisons += 1;
        match (left, self.operand()?) {
            (Operand::Subject(subject), Operand::Literal(literal)) => Ok(Node::Compare(subject, operator, literal)),
            (Operand::Literal(literal), Operand::Subject(subject)) => Ok(Node::Compare(subject, swapped, literal)),
            _ => Err(refuse("A comparison needs a property on one side and a constant on the other. Text goes in single quotes.".into())),
        }
    }

    fn operand(&mut self) -> Result<Operand, Error> {
        let word = if self.peek() == "'" { "" } else { self.next() };
        if self.rest.starts_with('\'') {
            let unterminated =
                || refuse(format!("There is an unterminated literal in '{:.2000}'.", self.text));
            let (content, rest) = quoted(self.rest).ok_or_else(unterminated)?;
            self.rest = rest;
            return typed(word, content).map(Operand::Literal);
        }
        if word.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            return number(word).map(Operand::Literal);
        }
        let is_name = word.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && word.chars().all(|c| c == '_' || c.is_alphanumeric() || !c.is_ascii());
        if is_name && self.rest.starts_with('(') {
            return Err(Error::explained(
                Code::NotInAzure,
                format!("a filter can call no function, such as {word:.40}"),
            ));
        }
        Ok(match word {
            "true" | "false" => Operand::Literal(Value::Boolean(word == "true")),
            "null" => return Err(refuse("A filter cannot compare with null.".into())),
            "PartitionKey" => Operand::Subject(Subject::Partition),
            "RowKey" => Operand::Subject(Subject::Row),
            "Timestamp" => Operand::Subject(Subject::Timestamp),
            _ if is_name => Operand::Subject(Subject::Property(word.into())),
            _ => return Err(self.syntax_error()),
        })
    }
}

fn unrecognized(kind: &str, literal: &str) -> Error {
    refuse(format!("Unrecognized '{kind}' literal '{literal:.200}'."))
}

/// A literal in quotes, behind the word that names its type.
fn typed(prefix: &str, content: String) -> Result<Value, Error> {
    let bytes = || {
        let (pairs, []) = content.as_bytes().as_chunks::<2>() else { return None };
        let digit = |byte: u8| char::from(byte).to_digit(16);
        pairs
            .iter()
            .map(|&[high, low]| u8::try_from(digit(high)? * 16 + digit(low)?).ok())
            .collect()
    };
    let (kind, value) = match &*prefix.to_ascii_lowercase() {
        "" => return Ok(Value::String(content.into())),
        "datetime" => ("Edm.DateTime", Timestamp::parse_iso(&content).map(Value::DateTime)),
        "guid" => ("Edm.Guid", Uuid::try_parse(&content).ok().map(Value::Guid)),
        "x" | "binary" => ("Edm.Binary", bytes().map(Value::Binary)),
        _ => {
            return Err(refuse(format!(
                "'{prefix:.40}' is not datetime, guid, X or binary, and so cannot stand before a quote."
            )));
        }
    };
    value.ok_or_else(|| unrecognized(kind, &content))
}

fn number(word: &str) -> Result<Value, Error> {
    let real = |digits: &str| {
        digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Double)
    };
    let (kind, value) = if let Some(digits) = word.strip_suffix(['L', 'l']) {
        ("Edm.Int64", digits.parse().ok().map(Value::Int64))
    } else if let Some(digits) = word.strip_suffix(['D', 'd', 'F', 'f', 'M', 'm']) {
        ("Edm.Double", real(digits))
    } else if word.contains(['.', 'e', 'E']) {
        ("Edm.Double", real(word))
    } else {
        ("Edm.Int32", word.parse().ok().map(Value::Int32))
    };
    value.ok_or_else(|| unrecognized(kind, word))
}
