//! A `$filter` as a tree: what it matches, and the keys that it can match at all.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::{
    Entity, Key, KeyRange, Value,
    filter_syntax::{self, Node, Operator, Subject},
    key::{compare_texts, successor},
};
use crate::azure::Error;

#[derive(Debug)]
pub(crate) struct Filter {
    root: Node,
    comparisons: usize,
}

impl Filter {
    /// An empty one matches everything.
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        filter_syntax::parse(text).map(|(root, comparisons)| Self { root, comparisons })
    }

    /// For names, which are compared in lower case.
    pub(crate) fn in_lower_case(mut self) -> Self {
        fn fold(node: &mut Node) {
            match node {
                Node::Compare(_, _, Value::String(text)) => text.make_ascii_lowercase(),
                Node::Not(inner) => fold(inner),
                Node::All(nodes) | Node::Any(nodes) => nodes.iter_mut().for_each(fold),
                Node::Compare(..) | Node::Always(_) => {}
            }
        }
        fold(&mut self.root);
        self
    }

    pub(super) fn comparisons(&self) -> usize {
        self.comparisons
    }

    pub(crate) fn matches(&self, key: &Key, entity: &Entity) -> bool {
        holds(&self.root, key, entity)
    }

    /// Nothing outside it matches.
    pub(crate) fn range(&self) -> KeyRange {
        let (partitions, rows) =
            (span(&self.root, &Subject::Partition), span(&self.root, &Subject::Row));
        // A bound on rows can end the scan only in a partition that is known to be the last.
        let end = partitions.end.map(|end| match (end.strip_suffix('\0'), rows.end) {
            (Some(last), Some(row)) => Key { partition: last.into(), row },
            _ => Key { partition: end, row: "".into() },
        });
        KeyRange { start: Key { partition: partitions.start, row: rows.start }, end }
    }
}

fn holds(node: &Node, key: &Key, entity: &Entity) -> bool {
    let of_key = |text, literal: &Value| match literal {
        Value::String(literal) => Some(compare_texts(text, literal)),
        _ => Some(Greater),
    };
    match node {
        Node::Always(truth) => *truth,
        Node::Not(inner) => !holds(inner, key, entity),
        Node::All(nodes) => nodes.iter().all(|node| holds(node, key, entity)),
        Node::Any(nodes) => nodes.iter().any(|node| holds(node, key, entity)),
        Node::Compare(subject, operator, literal) => match subject {
            Subject::Partition => allows(*operator, of_key(&key.partition, literal)),
            Subject::Row => allows(*operator, of_key(&key.row, literal)),
            Subject::Timestamp => {
                allows(*operator, Value::DateTime(entity.timestamp).compare(literal))
            }
            // A missing property fails even `ne`.
            Subject::Property(name) => entity
                .properties
                .get(name)
                .is_some_and(|value| allows(*operator, value.compare(literal))),
        },
    }
}

fn allows(operator: Operator, order: Option<Ordering>) -> bool {
    match operator {
        Operator::Eq => order == Some(Equal),
        Operator::Ne => order != Some(Equal),
        Operator::Gt => order == Some(Greater),
        Operator::Ge => matches!(order, Some(Greater | Equal)),
        Operator::Lt => order == Some(Less),
        Operator::Le => matches!(order, Some(Less | Equal)),
    }
}

/// The texts from `start` up to, but not including, `end`.
#[derive(Default)]
struct Span {
    start: Box<str>,
    end: Option<Box<str>>,
}

/// One that holds this key of every match.
fn span(node: &Node, key: &Subject) -> Span {
    #[expect(clippy::borrowed_box, reason = "`max_by` asks for it")]
    let order = |left: &Box<str>, right: &Box<str>| compare_texts(left, right);
    let of_each = |nodes: &[Node]| -> (Vec<_>, Vec<_>) {
        nodes.iter().map(|node| span(node, key)).map(|Span { start, end }| (start, end)).unzip()
    };
    match node {
        Node::Compare(subject, operator, Value::String(text)) if subject == key => match operator {
            Operator::Eq => Span { start: text.clone(), end: Some(successor(text)) },
            Operator::Ne => Span::default(),
            Operator::Gt => Span { start: successor(text), end: None },
            Operator::Ge => Span { start: text.clone(), end: None },
            Operator::Lt => Span { end: Some(text.clone()), ..Span::default() },
            Operator::Le => Span { end: Some(successor(text)), ..Span::default() },
        },
        Node::All(nodes) => {
            let (starts, ends) = of_each(nodes);
            Span {
                start: starts.into_iter().max_by(order).unwrap_or_default(),
                end: ends.into_iter().flatten().min_by(order),
            }
        }
        Node::Any(nodes) => {
            let (starts, ends) = of_each(nodes);
            let ends: Option<Vec<_>> = ends.into_iter().collect();
            Span {
                start: starts.into_iter().min_by(order).unwrap_or_default(),
                end: ends.and_then(|ends| ends.into_iter().max_by(order)),
            }
        }
        Node::Always(false) => Span { end: Some("".into()), ..Span::default() },
        Node::Always(true) | Node::Not(_) | Node::Compare(..) => Span::default(),
    }
}
