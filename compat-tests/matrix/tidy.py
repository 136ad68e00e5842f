"""Deletes the queues that one run of the matrix made on a borrowed endpoint."""

import os

from azure.storage.queue import QueueServiceClient

prefix = os.environ["MATRIX_PREFIX"]
service = QueueServiceClient.from_connection_string(os.environ["MATRIX_CONNECTION_STRING"])
for queue in list(service.list_queues(prefix)):
    # The endpoint is under test, so its filtering is not trusted with a delete.
    if queue.name.startswith(prefix):
        service.delete_queue(queue.name)
