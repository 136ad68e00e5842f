//! The variables that lead a client to this server's managed identity, and away from Azure's.

use std::{collections::BTreeMap, env, net::SocketAddr};

use itertools::Itertools;

use super::ports::{Addresses, reachable};
use crate::auth::{ManagedIdentity, SIGN_IN_VARIABLES};

/// The value that each must have; `None` for one that must not be set.
pub(crate) type Environment = BTreeMap<&'static str, Option<String>>;

pub(super) fn of_identity(
    identity: &ManagedIdentity,
    addresses: &Addresses,
    public_host: Option<&str>,
    account: &str,
) -> Environment {
    let authority = |address: SocketAddr| match public_host {
        Some(host) => format!("{host}:{}", address.port()),
        None => reachable(address).to_string(),
    };
    let [queue, blob, table] = [addresses.queue, addresses.blob, addresses.table]
        .map(|address| format!("https://{}/{account}", authority(address)));
    let tokens = authority(addresses.tokens.expect("an identity has its port"));
    let set = [
        ("IDENTITY_ENDPOINT", format!("http://{tokens}/msi/token")),
        ("IDENTITY_HEADER", identity.header.clone()),
        // Or the chain would go on to a developer's own sign-in after a refusal.
        ("AZURE_TOKEN_CREDENTIALS", "prod".into()),
        ("AZURE_STORAGE_QUEUE_ENDPOINT", queue.clone()),
        ("AZURE_STORAGE_BLOB_ENDPOINT", blob.clone()),
        ("AZURE_STORAGE_TABLE_ENDPOINT", table.clone()),
        ("AzureWebJobsStorage__queueServiceUri", queue),
        ("AzureWebJobsStorage__blobServiceUri", blob),
        ("AzureWebJobsStorage__tableServiceUri", table),
        ("AzureWebJobsStorage__credential", "managedidentity".into()),
    ];
    // A Functions host prefers a connection string to an identity.
    let unset = SIGN_IN_VARIABLES.into_iter().chain(["AzureWebJobsStorage"]);
    let host = tokens.rsplit_once(':').map_or("", |(host, _)| host);
    let set = set.into_iter().chain(past_proxies(host)).map(|(name, value)| (name, Some(value)));
    set.chain(unset.map(|name| (name, None))).collect()
}

/// A proxy could not reach this server, and would see its tokens.
fn past_proxies(host: &str) -> Vec<(&'static str, String)> {
    let value = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    let proxies = ["http_proxy", "https_proxy", "all_proxy"];
    if !proxies.iter().any(|name| value(name).or(value(&name.to_uppercase())).is_some()) {
        return Vec::new();
    }
    let names = ["NO_PROXY", "no_proxy"];
    let lists = names.into_iter().filter_map(value).collect_vec();
    if lists.iter().any(|list| list == "*") {
        return Vec::new();
    }
    let list = lists.iter().flat_map(|list| list.split(',')).chain([host]).unique().join(",");
    names.map(|name| (name, list.clone())).into()
}
