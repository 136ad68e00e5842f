"""Deletes what one run of the matrix made on a borrowed endpoint: tidy.py queue|blob|table

The endpoint is under test, so its filtering by prefix is not trusted with a delete.
"""

import os
import sys

from azure.data.tables import TableServiceClient
from azure.storage.blob import BlobLeaseClient, BlobServiceClient
from azure.storage.queue import QueueServiceClient

PREFIX = os.environ["MATRIX_PREFIX"]
CONNECTION_STRING = os.environ["MATRIX_CONNECTION_STRING"]

if os.environ["MATRIX_QUEUE_URL"]:
    queues = QueueServiceClient.from_connection_string(CONNECTION_STRING)
    for queue in list(queues.list_queues(PREFIX)):
        if queue.name.startswith(PREFIX):
            queues.delete_queue(queue.name)

if sys.argv[1] == "blob":
    blobs = BlobServiceClient.from_connection_string(CONNECTION_STRING)
    for item in list(blobs.list_containers(PREFIX)):
        if item.name.startswith(PREFIX):
            container = blobs.get_container_client(item.name)
            if item.lease.status == "locked":
                BlobLeaseClient(container).break_lease(0)
            container.delete_container()

if sys.argv[1] == "table":
    tables = TableServiceClient.from_connection_string(CONNECTION_STRING)
    for table in list(tables.list_tables()):
        if table.name.startswith(PREFIX):
            tables.delete_table(table.name)
