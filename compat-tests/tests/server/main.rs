//! The binary as its users meet it: raw HTTP, flags, signals and the control API.

mod accounts;
mod addressing;
mod chaos;
mod command_line;
mod connections;
mod control;
mod corners;
mod events;
mod exec;
mod faults;
mod findings;
mod guards;
mod history;
mod inspecting;
mod limits;
mod messages;
mod openapi;
mod queues;
mod records;
mod rig;
mod shared_key;
mod state;
mod transfers;
mod wire;
