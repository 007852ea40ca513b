//! The `env` of a check or a set-up command in a profile.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::problem::{Problem, quoted};
use crate::input::yaml::At;
use crate::lang::Env;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct WrittenEnv(BTreeMap<String, At<String>>);

impl WrittenEnv {
    pub fn read(self) -> Result<Env, Problem> {
        let mut env = Env::new();
        for (name, value) in self.0 {
            if name.is_empty() || name.contains(['=', '\0']) || value.value.contains('\0') {
                let cause = format!("{} cannot be a variable", quoted(&name));
                return Err(value.problem(cause, "Write each as `NAME: value`."));
            }
            if name == "PATH" {
                let fix = "Start the command with `export PATH=\"FOLDER:$PATH\" &&`.";
                return Err(value.problem("`env` cannot set `PATH`", fix));
            }
            env.insert(name, value.value);
        }
        Ok(env)
    }
}
