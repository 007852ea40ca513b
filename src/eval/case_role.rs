//! The roles that a case can test.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::Role;
use crate::contract::{Claim, Explanation, Plan, Verdict};
use crate::input::yaml;
use crate::task::Outline;

// Those of `Role` that work for a repository's maintainers. This is no doc comment, since that would become part of the schema.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum CaseRole {
    Planner,
    Skeleton,
    Executor,
    Supervisor,
    Answerer,
}

impl CaseRole {
    pub const ALL: [Self; 5] = [
        Self::Planner,
        Self::Skeleton,
        Self::Executor,
        Self::Supervisor,
        Self::Answerer,
    ];

    pub fn as_role(self) -> Role {
        match self {
            Self::Planner => Role::Planner,
            Self::Skeleton => Role::Skeleton,
            Self::Executor => Role::Executor,
            Self::Supervisor => Role::Supervisor,
            Self::Answerer => Role::Answerer,
        }
    }

    pub fn answer_schema(self) -> &'static Value {
        static PLAN: LazyLock<Value> = LazyLock::new(yaml::schema::<Plan>);
        static OUTLINE: LazyLock<Value> = LazyLock::new(yaml::schema::<Outline>);
        static CLAIM: LazyLock<Value> = LazyLock::new(yaml::schema::<Claim>);
        static VERDICT: LazyLock<Value> = LazyLock::new(yaml::schema::<Verdict>);
        static EXPLANATION: LazyLock<Value> = LazyLock::new(yaml::schema::<Explanation>);
        match self {
            Self::Planner => &PLAN,
            Self::Skeleton => &OUTLINE,
            Self::Executor => &CLAIM,
            Self::Supervisor => &VERDICT,
            Self::Answerer => &EXPLANATION,
        }
    }
}
