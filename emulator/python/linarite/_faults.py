"""The words of a fault rule."""

from datetime import timedelta
from typing import Literal, TypedDict

Effect = Literal[
    "error", "delay", "disconnect", "drop-reply", "throttle", "duplicate", "reorder", "short-page"
]
Code = Literal["ServerBusy", "OperationTimedOut", "InternalError"]
Operation = Literal[
    "ListQueues",
    "GetServiceProperties",
    "SetServiceProperties",
    "GetServiceStats",
    "GetUserDelegationKey",
    "CreateQueue",
    "DeleteQueue",
    "GetQueueMetadata",
    "SetQueueMetadata",
    "GetQueueAcl",
    "SetQueueAcl",
    "PutMessage",
    "GetMessages",
    "PeekMessages",
    "UpdateMessage",
    "DeleteMessage",
    "ClearMessages",
    "Preflight",
    "ListContainers",
    "GetAccountInfo",
    "CreateContainer",
    "DeleteContainer",
    "GetContainerProperties",
    "GetContainerMetadata",
    "SetContainerMetadata",
    "GetContainerAcl",
    "SetContainerAcl",
    "LeaseContainer",
    "ListBlobs",
    "PutBlob",
    "GetBlob",
    "DeleteBlob",
    "GetBlobProperties",
    "SetBlobProperties",
    "GetBlobMetadata",
    "SetBlobMetadata",
    "GetBlobTags",
    "SetBlobTags",
    "LeaseBlob",
    "CopyBlob",
    "AbortCopyBlob",
    "PutBlock",
    "PutBlockList",
    "GetBlockList",
    "QueryTables",
    "CreateTable",
    "DeleteTable",
    "GetTableAcl",
    "SetTableAcl",
    "QueryEntities",
    "GetEntity",
    "InsertEntity",
    "UpdateEntity",
    "MergeEntity",
    "InsertOrReplaceEntity",
    "InsertOrMergeEntity",
    "DeleteEntity",
    "EntityGroupTransaction",
]


class FaultOptions(TypedDict, total=False):
    operation: Operation | None
    queue: str | None
    container: str | None
    table: str | None
    service: Literal["queue", "blob", "table"] | None
    code: Code | None
    delay: timedelta | str | None
    rate: int | None
    times: int | None
    probability: float | None
    seed: int | None
