"""The real `ManagedIdentityCredential`, behind transports that reach only the emulator.

Without its variables, the credential would call the cloud's metadata address.
"""

import os
from typing import Any
from urllib.parse import urlsplit

from azure.core.pipeline.transport import AioHttpTransport, RequestsTransport
from azure.identity import ManagedIdentityCredential, aio
from azure.storage.blob import BlobServiceClient
from azure.storage.queue import QueueServiceClient

VARIABLES = ("IDENTITY_ENDPOINT", "AZURE_STORAGE_QUEUE_ENDPOINT", "AZURE_STORAGE_BLOB_ENDPOINT")


def check(url: str) -> None:
    own = [urlsplit(os.environ[name]).netloc for name in VARIABLES]
    if urlsplit(url).hostname != "127.0.0.1" or urlsplit(url).netloc not in own:
        raise AssertionError(f"{url} is not the emulator")


class Fence(RequestsTransport):
    def send(self, request: Any, **options: Any) -> Any:
        check(request.url)
        return super().send(request, **options)


class AsyncFence(AioHttpTransport):
    async def send(self, request: Any, **options: Any) -> Any:
        check(request.url)
        return await super().send(request, **options)


def credential(**options: Any) -> ManagedIdentityCredential:
    return ManagedIdentityCredential(transport=Fence(), **options)


def async_credential() -> aio.ManagedIdentityCredential:
    return aio.ManagedIdentityCredential(transport=AsyncFence())


def queues() -> QueueServiceClient:
    url = os.environ["AZURE_STORAGE_QUEUE_ENDPOINT"]
    return QueueServiceClient(url, credential(), transport=Fence(), retry_total=0)


def blobs() -> BlobServiceClient:
    url = os.environ["AZURE_STORAGE_BLOB_ENDPOINT"]
    return BlobServiceClient(url, credential(), transport=Fence(), retry_total=0)
