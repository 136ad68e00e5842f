//! Each operation's name, whether it writes, its body, and who may call it.

use std::sync::Arc;

use super::route::{OnEntity, OnTable, TableRoute};
use crate::{
    auth::Needs,
    azure::{Operation as Op, ResourceName},
    service::{Intake, Route, Spec},
};

/// Azure's limit on a transaction, which the largest entity fits in too.
const JSON: Intake = Intake::Whole(4 << 20);

pub(super) const TO_CREATE_TABLE: Needs = Needs::account_sas("c", "cw");

impl Route for TableRoute {
    fn spec(&self) -> Spec {
        let on_entities = |letters| Needs::any_sas("o", letters);
        let (operation, writes, body, needs) = match self {
            Self::Account(action) => return action.spec(Op::QueryTables),
            Self::Preflight => (Op::Preflight, false, Intake::Nothing, Needs::NO_SAS),
            Self::QueryTables | Self::Table(_, OnTable::Get) => {
                (Op::QueryTables, false, Intake::Nothing, Needs::account_sas("c", "l"))
            }
            Self::CreateTable => (Op::CreateTable, true, JSON, Needs::IN_BODY),
            Self::Transaction(_) => (Op::EntityGroupTransaction, true, JSON, Needs::IN_BODY),
            Self::Table(_, OnTable::Delete) => {
                (Op::DeleteTable, true, Intake::Nothing, Needs::account_sas("c", "d"))
            }
            Self::Table(_, OnTable::GetAcl) => {
                (Op::GetTableAcl, false, Intake::Nothing, Needs::NO_SAS)
            }
            Self::Table(_, OnTable::SetAcl) => (Op::SetTableAcl, true, Intake::XML, Needs::NO_SAS),
            Self::Table(_, OnTable::Query) => {
                (Op::QueryEntities, false, Intake::Nothing, on_entities("r"))
            }
            Self::Table(_, OnTable::Insert) => (Op::InsertEntity, true, JSON, on_entities("a")),
            Self::Entity(.., action) => match action {
                OnEntity::Get => (Op::GetEntity, false, Intake::Nothing, on_entities("r")),
                OnEntity::Update => (Op::UpdateEntity, true, JSON, on_entities("u")),
                OnEntity::Merge => (Op::MergeEntity, true, JSON, on_entities("u")),
                OnEntity::InsertOrReplace => {
                    (Op::InsertOrReplaceEntity, true, JSON, on_entities("a+u"))
                }
                OnEntity::InsertOrMerge => {
                    (Op::InsertOrMergeEntity, true, JSON, on_entities("a+u"))
                }
                OnEntity::Delete => (Op::DeleteEntity, true, Intake::Nothing, on_entities("d")),
            },
        };
        Spec { operation, needs, writes, body }
    }

    fn resource(&self) -> Option<&ResourceName> {
        match self {
            Self::Table(name, _) | Self::Entity(name, ..) => Some(name.resource()),
            _ => None,
        }
    }

    fn item(&self) -> Option<&Arc<str>> {
        if let Self::Entity(_, _, shown, _) = self { Some(shown) } else { None }
    }
}
