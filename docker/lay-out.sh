#!/bin/sh
# Usage: lay-out.sh BINARY FOLDER
# Lays out the image's files in a new folder, since the last stage has no tools to do it with.
set -eu
umask 022

mkdir -p "$2/usr/local/bin" "$2/writable"
install -m 755 "$1" "$2/usr/local/bin/linarite"
ln -s linarite "$2/usr/local/bin/azurite"
ln -s linarite "$2/usr/local/bin/azurite-queue"
ln -s linarite "$2/usr/local/bin/azurite-blob"
ln -s linarite "$2/usr/local/bin/azurite-table"
# Open to all, so that any --user can run it. Microsoft's examples keep data in /workspace.
mkdir -m 777 "$2/writable/data" "$2/writable/tmp" "$2/writable/workspace"
