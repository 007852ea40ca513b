//! Fits what a job does on a runner of its own to the sandbox, where only the checkout and the home can be written.

use regex::Regex;

use super::naming::is_listed;
use super::script;
use crate::lang::project::Env;
use crate::lang::ruby::BUNDLE_INSTALL;
use crate::text::compiled;

/// Variables that point at a runner's caches, or choose a toolchain.
const RUNNER_VARIABLES: &str = "CARGO_HOME CARGO_TERM_COLOR CMAKE_CXX_COMPILER_LAUNCHER CMAKE_C_COMPILER_LAUNCHER GOBIN \
    GOCACHE GOMODCACHE GOPATH HOME PATH RUSTC_WRAPPER RUSTUP_HOME RUSTUP_TOOLCHAIN UV_CACHE_DIR UV_MANAGED_PYTHON \
    UV_PYTHON_PREFERENCE UV_SYSTEM_PYTHON";
/// Package managers that set-up fetches in its own way, and what is installed along with them.
const MANAGERS: &str = "corepack npm pdm pnpm poetry uv yarn";
/// The options of Cargo's coverage tools that choose tests, as those of `cargo test` do.
const CHOOSING_TESTS: &str =
    "--all --all-features --all-targets --lib --locked --no-default-features --tests --workspace";

/// The statement to run in place of `statement`. `None` if Galley's set-up does the same in its own way.
pub fn statement(statement: &str) -> Option<String> {
    let mut text = statement.to_owned();
    for (pattern, replacement) in rewrites() {
        text = pattern.replace_all(&text, replacement).into_owned();
    }
    let commands = script::commands(&text);
    if let [words] = &commands[..]
        && let Some(plain) = without_coverage(words)
    {
        return Some(plain);
    }
    let is_needless =
        provides_a_toolchain(&text) || commands.iter().all(|words| only_installs_a_manager(words));
    (!is_needless).then_some(text)
}

#[rustfmt::skip]
fn rewrites() -> [(&'static Regex, &'static str); 14] {
    [
        (compiled!(r"^sudo (-[EH] )*((python3? -m )?pip3? |npm |gem )"), "$2"),
        (compiled!(r"(pip3? install.*) --(user|system|break-system-packages)( |$)"), "$1$3"),
        (compiled!(r" --python-preference[ =]only-managed| --managed-python| --with-deps"), ""),
        (compiled!(r"^(npm (i|install)( .*)? (-[fg]?gf?|--global|--location=global)( [^|;&]*)?|yarn global add [^|;&]*)$"), "$1 --prefix ~/.local"),
        (compiled!(r"^gem install "), "gem install --conservative --user-install --bindir ~/.local/bin "),
        (compiled!(r"^bundle( install)?( --?(jobs|j|retry)[ =]?[0-9]+)*$"), BUNDLE_INSTALL),
        (compiled!(r"cargo \+(stable|1\.[0-9.]+) "), "cargo "),
        (compiled!(r"^rustup run (stable|1\.[0-9.]+) "), ""),
        (compiled!(r"^mkdir ([^-])"), "mkdir -p $1"),
        (compiled!(r"^source "), ". "),
        (compiled!(r"^\. \$VENV$"), ". .venv/bin/activate"),
        (compiled!(r"^time "), ""),
        // A copy of the project would be tested in place of its files.
        (compiled!(r#"(pip3? install.*?)( -e| --editable)? (['"]?\.(\[[^\]]*\])?['"]?)( |$)"#), "$1 -e $3$5"),
        (compiled!(r"^python3? setup\.py (install|develop)$"), "pip install -e ."),
    ]
}

fn provides_a_toolchain(statement: &str) -> bool {
    let provides = compiled!(concat!(
        r"^(corepack (enable|prepare|install|use)|uv python |poetry (env use|config virtualenvs)|pdm use |gem update",
        r"|uv venv( +(-\S+|[0-9.]+|\.venv))*$|(curl|wget) .*(astral\.sh|python-poetry|rustup\.rs)|set( -[euxv]+)+$)",
        r#"|npm (i|install) .*-g ['"]?npm@\S+( --prefix \S+)?(\n|$)"#,
    ));
    provides.is_match(statement)
}

/// In the project's own environment, a manager would replace its own dependencies.
fn only_installs_a_manager(words: &[String]) -> bool {
    let Some(verb) = words.iter().position(|word| is_listed("install i", word)) else {
        return false;
    };
    let is_global = words[..verb]
        .iter()
        .any(|word| is_listed("pip pip3 pipx", word))
        || words.iter().any(|word| word == "~/.local");
    let packages = words[verb + 1..]
        .iter()
        .filter(|word| !word.starts_with(['-', '~']) && *word != "pip");
    let names: Vec<_> = packages
        .filter_map(|package| package.split(['@', '=', '<', '>', '~']).next())
        .collect();
    is_global && !names.is_empty() && names.iter().all(|name| is_listed(MANAGERS, name))
}

/// `cargo test` for `cargo llvm-cov` and `cargo tarpaulin`, which need components that only rustup could add.
fn without_coverage(words: &[String]) -> Option<String> {
    let [cargo, tool, arguments @ ..] = words else {
        return None;
    };
    let runs_no_tests = arguments
        .first()
        .is_some_and(|verb| is_listed("report clean show-env", verb));
    if cargo != "cargo" || !is_listed("llvm-cov tarpaulin", tool) || runs_no_tests {
        return None;
    }
    let mut kept = vec!["cargo", "test"];
    for (index, word) in arguments.iter().enumerate() {
        if is_listed("--features --package -p --exclude", word) {
            kept.extend(arguments[index..].iter().take(2).map(String::as_str));
        } else if is_listed(CHOOSING_TESTS, word) || word.starts_with("--features=") {
            kept.push(word);
        }
    }
    shlex::try_join(kept).ok()
}

pub fn env(of_step: &Env) -> Env {
    let mut env = of_step.clone();
    let is_name = compiled!(r"^[A-Za-z_][A-Za-z0-9_]*$");
    env.retain(|name, value| {
        is_name.is_match(name) && !is_listed(RUNNER_VARIABLES, name) && !value.contains('\0')
    });
    env
}

/// Takes `-D warnings` out of `RUSTFLAGS`, and tells whether it was there. The gates run tests on trees with a part of
/// the change, in which something is always unused.
pub fn allow_warnings(env: &mut Env) -> bool {
    let denial = compiled!(r"(-D ?|--deny[ =])warnings");
    let Some(flags) = env.get("RUSTFLAGS").filter(|flags| denial.is_match(flags)) else {
        return false;
    };
    match denial.replace_all(flags, "").trim().to_owned() {
        rest if rest.is_empty() => env.remove("RUSTFLAGS"),
        rest => env.insert("RUSTFLAGS".into(), rest),
    };
    true
}
