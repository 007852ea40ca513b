//! The command line. Each command reads its surroundings into Galley's own types, then calls the engine.

mod commands;
mod demo;
mod doctor;
mod eval;
mod eval_agents;
mod eval_batch;
mod eval_history;
mod eval_output;
mod improve;
mod init;
mod local_task;
mod log;
mod old_evidence;
mod plan;
mod queue;
mod report;
mod review;
mod run;
mod schema;
mod stack;
mod task_names;
mod task_result;
mod terminal;
mod user;
mod validate;
mod verify;

pub use commands::main;
use terminal::print;
