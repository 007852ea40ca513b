//! A loopback proxy that keeps the model key away from the agent.
//!
//! An agent's shell can read its program's environment. So the program gets a throwaway token that is good on one port
//! until the turn ends, for requests that only ask a model for a reply. Each of them is metered.

mod allow_list;
mod cost;
mod frames;
mod request;
mod server;

pub use server::{Endpoint, Proxy};
