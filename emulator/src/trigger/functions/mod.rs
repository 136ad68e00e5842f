//! Hosts the queue-triggered functions of an Azure Functions app: Python, Node.js or a custom handler.

mod app;
mod binding_data;
mod bindings;
mod blob_binding;
mod config;
mod custom_handler;
mod dotnet;
mod files;
mod function;
mod host_json;
mod identity;
mod invocation;
mod language;
mod launch;
mod runtime;
mod settings;
mod supervisor;
mod transport;
mod worker;

pub(crate) use self::{
    app::{App, Functions},
    files::Watched,
    function::Function,
};
