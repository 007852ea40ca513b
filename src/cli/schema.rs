//! `galley schema`.

use std::process::ExitCode;

use clap::ValueEnum;
use serde_json::Value;

use crate::agent::strict_schema;
use crate::contract::{self, Claim, Format, Plan, Verdict};
use crate::task::Outline;

#[derive(Clone, Copy, ValueEnum)]
pub enum Name {
    Task,
    Quality,
    Environment,
    Case,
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
            Self::Planner => strict_schema::<Plan>(),
            Self::Skeleton => strict_schema::<Outline>(),
            Self::Executor => strict_schema::<Claim>(),
            Self::Supervisor => strict_schema::<Verdict>(),
        }
    }
}

pub fn print(name: Option<Name>) -> ExitCode {
    let named = |name: &Name| {
        Some((
            name.to_possible_value()?.get_name().to_owned(),
            name.schema(),
        ))
    };
    let schema = name.map_or_else(
        || Name::value_variants().iter().filter_map(named).collect(),
        Name::schema,
    );
    super::print(&format!("{schema:#}"));
    ExitCode::SUCCESS
}
