//! What the targets know of each service. A new one gets a row here, and an arm in `rig.rs`.
//!
//! In the requests, `{account}` is the account, `{name}` a resource, and `{token}` a bearer token.

pub(super) struct Service {
    /// The word that starts a request to it.
    pub(super) name: &'static str,
    pub(super) documents: &'static [Document],
    /// These show what an account holds. Each name in their answers is a resource.
    pub(super) account_reads: &'static [&'static str],
    pub(super) resource_reads: &'static [&'static str],
    /// These change a resource, and create it if need be.
    pub(super) resource_writes: &'static [&'static str],
}

/// An operation that takes XML, on a server with the state of `fixtures/seed.json`.
pub(super) struct Document {
    pub(super) root: &'static str,
    pub(super) send: &'static str,
    pub(super) echo: Echo,
}

/// How to see what became of a document.
pub(super) enum Echo {
    None,
    /// This request gives it back in a form that can be sent again.
    Whole(&'static str),
    /// The last element of this name in the answer to this request has the text that was sent.
    Text(&'static str, &'static str),
}

pub(super) const GET_DELEGATION_KEY: &str =
    "POST /{account}?restype=service&comp=userdelegationkey\nauthorization: Bearer {token}";

pub(super) const SERVICES: &[Service] = &[
    Service {
        name: "queue",
        documents: &[
            Document {
                root: "QueueMessage",
                send: "POST /{account}/orders/messages",
                echo: Echo::Text("MessageText", "GET /{account}/orders/messages?numofmessages=32"),
            },
            Document {
                root: "SignedIdentifiers",
                send: "PUT /{account}/orders?comp=acl",
                echo: Echo::Whole("GET /{account}/orders?comp=acl"),
            },
            Document {
                root: "StorageServiceProperties",
                send: "PUT /{account}?restype=service&comp=properties",
                echo: Echo::Whole("GET /{account}?restype=service&comp=properties"),
            },
            Document { root: "KeyInfo", send: GET_DELEGATION_KEY, echo: Echo::None },
        ],
        account_reads: &[
            "GET /{account}?comp=list&include=metadata\norigin: http://localhost:5173",
            "GET /{account}?restype=service&comp=properties",
        ],
        resource_reads: &[
            "GET /{account}/{name}?comp=metadata",
            "GET /{account}/{name}?comp=acl",
            "GET /{account}/{name}/messages?peekonly=true&numofmessages=32",
        ],
        resource_writes: &[
            "PUT /{account}/{name}",
            "POST /{account}/{name}/messages\n\n<QueueMessage><MessageText>a</MessageText></QueueMessage>",
            "GET /{account}/{name}/messages",
        ],
    },
    Service {
        name: "blob",
        documents: &[
            Document {
                root: "BlockList",
                send: "PUT /{account}/invoices/parts.bin?comp=blocklist",
                echo: Echo::None,
            },
            Document {
                root: "Tags",
                send: "PUT /{account}/invoices/2026/7.json?comp=tags",
                echo: Echo::Whole("GET /{account}/invoices/2026/7.json?comp=tags"),
            },
            Document {
                root: "SignedIdentifiers",
                send: "PUT /{account}/invoices?restype=container&comp=acl",
                echo: Echo::None,
            },
            Document {
                root: "StorageServiceProperties",
                send: "PUT /{account}?restype=service&comp=properties",
                echo: Echo::Whole("GET /{account}?restype=service&comp=properties"),
            },
        ],
        account_reads: &[
            "GET /{account}?comp=list&include=metadata",
            "GET /{account}?restype=service&comp=properties",
        ],
        resource_reads: &[
            "GET /{account}/{name}?restype=container&comp=acl",
            "GET /{account}/{name}?restype=container&comp=list&include=metadata,tags,copy,uncommittedblobs",
            "GET /{account}/{name}/a",
            "GET /{account}/{name}/a?comp=blocklist&blocklisttype=all",
        ],
        resource_writes: &[
            "PUT /{account}/{name}?restype=container",
            "PUT /{account}/{name}/b\nx-ms-blob-type: BlockBlob\n\nwhole",
            "PUT /{account}/{name}/a?comp=block&blockid=AAAA\n\nblock",
        ],
    },
    Service {
        name: "table",
        documents: &[Document {
            root: "SignedIdentifiers",
            send: "PUT /{account}/jobs?comp=acl",
            echo: Echo::Whole("GET /{account}/jobs?comp=acl"),
        }],
        account_reads: &["GET /{account}/Tables", "GET /{account}?restype=service&comp=properties"],
        resource_reads: &[
            "GET /{account}/{name}?comp=acl",
            "GET /{account}/{name}?$format=fullmetadata",
        ],
        resource_writes: &[
            "POST /{account}/Tables\n\n{\"TableName\": \"{name}\"}",
            "PATCH /{account}/{name}(PartitionKey='a',RowKey='b')\n\n{\"Added\": 1.0}",
        ],
    },
];
