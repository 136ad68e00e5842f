"""A small app on all three services: a blob for each upload, a queue of work, a table of jobs."""

import json
import os
import uuid
from contextlib import suppress

from azure.core import MatchConditions
from azure.core.exceptions import ResourceExistsError
from azure.data.tables import TableServiceClient
from azure.storage.blob import ContainerClient
from azure.storage.queue import QueueClient

THUMBNAIL_BYTES = 16
LEASE_SECONDS = 30


class Thumbnails:
    def __init__(self) -> None:
        account = os.environ["AZURE_STORAGE_CONNECTION_STRING"]
        self.files = ContainerClient.from_connection_string(account, "pictures")
        self.work = QueueClient.from_connection_string(account, "thumbnails")
        self.jobs = TableServiceClient.from_connection_string(account).create_table_if_not_exists(
            "Jobs"
        )
        with suppress(ResourceExistsError):
            self.files.create_container()
        with suppress(ResourceExistsError):
            self.work.create_queue()

    def submit(self, user: str, picture: bytes) -> str:
        job = uuid.uuid4().hex
        self.files.upload_blob(f"{user}/{job}", picture)
        self.jobs.create_entity({"PartitionKey": user, "RowKey": job, "State": "waiting"})
        self.work.send_message(json.dumps([user, job]))
        return job

    def drain(self) -> None:
        for message in self.work.receive_messages(visibility_timeout=LEASE_SECONDS):
            self._finish(*json.loads(message.content))
            self.work.delete_message(message)

    def _finish(self, user: str, name: str) -> None:
        """A message may come twice, so the job and its bill are written together, and only once."""
        job = self.jobs.get_entity(user, name)
        if job["State"] == "done":
            return
        picture = self.files.download_blob(f"{user}/{name}").readall()
        self.files.upload_blob(f"{user}/{name}.small", picture[:THUMBNAIL_BYTES], overwrite=True)
        unchanged = {"etag": job.metadata["etag"], "match_condition": MatchConditions.IfNotModified}
        bill = {"PartitionKey": user, "RowKey": f"bill-{uuid.uuid4()}", "Bytes": len(picture)}
        self.jobs.submit_transaction(
            [("update", {**job, "State": "done"}, unchanged), ("create", bill)]
        )

    def billed_bytes(self, user: str) -> int:
        bills = self.jobs.query_entities(
            "PartitionKey eq @user and Bytes ge 0", parameters={"user": user}
        )
        return sum(bill["Bytes"] for bill in bills)
