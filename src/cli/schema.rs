//! `galley schema`: the JSON Schemas of the files that users write and of agents' answers.

use std::process::ExitCode;

use clap::ValueEnum;
use serde_json::{Map, Value};

use super::terminal;
use crate::agent::strict_schema;
use crate::contract::{self, Claim, Format, Plan, Verdict};
use crate::task::Outline;

#[derive(Clone, Copy, ValueEnum)]
pub enum Name {
    Task,
    Quality,
    Environment,
    Case,
    HistoryCase,
    Planner,
    Skeleton,
    Executor,
    Supervisor,
}

impl Name {
    fn schema(self) -> Value {
        match self {
            Self::Task => contract::schema(Format::Task),
            Self::Quality => contract::schema(Format::Quality),
            Self::Environment => contract::schema(Format::Environment),
            Self::Case => crate::input::yaml::schema::<crate::eval::WrittenCase>(),
            Self::HistoryCase => {
                crate::input::yaml::schema::<crate::eval::end_to_end::WrittenHistoryCase>()
            }
            Self::Planner => strict_schema::<Plan>(),
            Self::Skeleton => strict_schema::<Outline>(),
            Self::Executor => strict_schema::<Claim>(),
            Self::Supervisor => strict_schema::<Verdict>(),
        }
    }
}

/// Prints one schema, or all of them by name.
pub fn print(name: Option<Name>) -> ExitCode {
    let schema = name.map_or_else(all_schemas, Name::schema);
    terminal::print(&format!("{schema:#}"));
    ExitCode::SUCCESS
}

fn all_schemas() -> Value {
    let mut schemas = Map::new();
    for name in Name::value_variants() {
        if let Some(spelling) = name.to_possible_value() {
            schemas.insert(spelling.get_name().to_owned(), name.schema());
        }
    }
    schemas.into()
}
