//! What a shell command is for. Package scripts and Make's targets are followed to the commands behind them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::naming::{Purpose, is_listed, purpose};
use super::script;
use crate::lang::project::{Files, Makefile};
use crate::lang::words::split_path;

/// How many scripts that call each other are followed.
const MAX_NESTING: usize = 4;

/// Of the commands in one statement, the one with the last role decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It only prints.
    Noise,
    /// It changes the shell for the rest of its step, as `cd` does.
    Context,
    Unknown,
    /// It reports on a run, or sends its results somewhere.
    Publish,
    /// It sets a build up, and may download for that.
    Configure,
    Install,
    Build,
    Lint,
    /// It judges something that only CI has, such as the history or today's advisories.
    NeedsCi,
    /// It needs root or a container engine, or changes a toolchain.
    System,
    Test,
}

impl From<Purpose> for Role {
    fn from(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Install => Self::Install,
            Purpose::Build => Self::Build,
            Purpose::Lint => Self::Lint,
            Purpose::Test => Self::Test,
            Purpose::Publish => Self::Publish,
        }
    }
}

#[rustfmt::skip]
const PROGRAMS: [(Role, &str); 9] = [
    (Role::Noise, ": [ [[ cat ccache date df du echo false free grep head ldd locale ls lsb_release lscpu nproc printenv \
        printf pwd sccache site sleep sort tail tee test tree true uname wc which whoami"),
    (Role::Context, ". cd declare export local popd pushd set shopt source ulimit umask unset"),
    (Role::Unknown, "awk chmod cp exit find ln mkdir mv rimraf rm sed tar touch unzip xargs"),
    (Role::Publish, "codecov codecovcli coveralls diff-cover gcov gcovr genhtml gh goveralls grcov lcov php-coveralls \
        semantic-release sonar-scanner twine"),
    (Role::Install, "curl wget"),
    (Role::Lint, "attw bandit biome black clang-format clang-tidy codespell cppcheck cspell eslint flake8 gofmt \
        golangci-lint golint isort knip mypy oxlint php-cs-fixer phpcs phpstan pint prettier psalm publint pycodestyle \
        pyflakes pylint pyright rubocop ruff shellcheck shfmt standard standardrb staticcheck stylelint tsd ty xo"),
    (Role::NeedsCi, "commitlint govulncheck pip-audit pre-commit prek towncrier"),
    (Role::System, "add-apt-repository apk apt apt-get brew choco conda cross dnf docker docker-compose mamba \
        micromamba nix nvm podman rustup service snap sudo systemctl yum"),
    (Role::Test, "_mocha ava bats behat borp busted ctest cucumber gotestsum ginkgo jasmine jest karma lab mocha nose2 \
        nosetests paratest pest phpspec phpunit prove py.test pytest qunit rspec shellspec shunit2 simple-phpunit stestr \
        tap tape trial unittest uvu vitest ward"),
];
/// Programs that run the rest of their arguments as a command.
const WRAPPERS: &str = "bash bunx c8 command cross-env dash dbus-run-session dotenv env exec nice node npx nyc php pnpx \
    py python python3 ruby sh time timeout tsx uvx valgrind xvfb-run zsh";
/// Programs that do so after `run`, `exec` or `dlx`.
const ENVIRONMENTS: &str =
    "appraisal bundle composer coverage hatch npm pdm pipenv pipx pixi pnpm poetry rye uv yarn";
/// Programs whose arguments name tasks.
const TASK_RUNNERS: &str = "bake bazel cabal dart deno dotnet flutter gradle gradlew grunt gulp hatch inv invoke just \
    lerna mage manage.py meson mise mix mvn mvnw npm-run-all nx poe rails rake run-p run-s setup.py stack swift task \
    turbo xmake zig";
/// Options that take the next word, among those that stand before a command or a task.
const VALUE_OPTIONS: &str = "--cwd --data-file --dir --directory --env-file --exclude --extra --filter --from --group \
    --import --include --index --jobs --loader --manifest-path --no-group --omit --only-group --package --prefix --project \
    --python --python-preference --rcfile --reporter --require --resolution --server-args --source --spec --with \
    --with-editable --with-requirements --workspace -C -F -I -W -X -d -f -p -r";

/// `words` from the first one that is neither an option nor an option's value.
pub fn after_options(mut words: &[String]) -> &[String] {
    while let [first, rest @ ..] = words {
        // `pnpm -r` and `coverage run -p` take no value, and neither does any option before another one.
        let takes_value = is_listed(VALUE_OPTIONS, first)
            && rest.len() > 1
            && !rest[0].starts_with('-')
            && !(first.len() == 2 && is_listed("run exec test build", &rest[0]));
        let is_duration = first.trim_end_matches(['s', 'm']).parse::<u32>().is_ok();
        words = match rest {
            [_, after_value @ ..] if takes_value => after_value,
            _ if first.starts_with(['-', '+']) || is_assignment(first) || is_duration => rest,
            _ => break,
        };
    }
    words
}

fn is_assignment(word: &str) -> bool {
    crate::text::compiled!(r"^[A-Za-z_][A-Za-z0-9_]*\+?=").is_match(word)
}

/// Whether `command` runs more tests or a linter after its first tests, so that one failing test keeps those from running.
pub fn goes_on_after_tests(command: &str, files: &Files) -> bool {
    let mut roles = Roles::in_folder(files, "");
    roles.of(command);
    let from_first_tests = roles
        .innermost
        .iter()
        .skip_while(|role| **role != Role::Test);
    let mut later = from_first_tests.skip(1);
    later.any(|role| matches!(role, Role::Test | Role::Lint))
}

/// Tells the roles of commands that run in one folder.
pub struct Roles {
    package: Value,
    composer: Value,
    makefile: Makefile,
    /// The programs that the commands start from `PATH`, so far.
    programs: BTreeSet<String>,
    /// The scripts and targets that were followed for the current statement.
    followed: BTreeSet<String>,
    /// The roles of the innermost commands so far, in the order in which they run.
    innermost: Vec<Role>,
    nesting: usize,
}

impl Roles {
    pub fn in_folder(files: &Files, folder: &str) -> Self {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let json = |name: &str| {
            let text = files.get(&format!("{prefix}{name}")).unwrap_or_default();
            serde_json::from_str(text).unwrap_or_default()
        };
        Self {
            package: json("package.json"),
            composer: json("composer.json"),
            makefile: Makefile::in_folder(files, &prefix),
            programs: BTreeSet::new(),
            followed: BTreeSet::new(),
            innermost: Vec::new(),
            nesting: 0,
        }
    }

    /// The role of a statement, and the programs that it starts from `PATH`.
    pub fn of(&mut self, statement: &str) -> (Role, BTreeSet<String>) {
        self.followed.clear();
        let role = self.of_script(statement);
        (role, std::mem::take(&mut self.programs))
    }

    fn of_script(&mut self, script: &str) -> Role {
        if self.nesting > MAX_NESTING {
            return Role::Unknown;
        }
        self.nesting += 1;
        let mut role = Role::Noise;
        for words in script::commands(script) {
            let assignments = words.iter().take_while(|word| is_assignment(word)).count();
            let command = &words[assignments..];
            self.programs.extend(command.first().cloned());
            let known = self.innermost.len();
            let own_role = if command.is_empty() {
                Role::Context
            } else {
                self.of_command(command)
            };
            if self.innermost.len() == known {
                self.innermost.push(own_role);
            }
            role = role.max(own_role);
        }
        self.nesting -= 1;
        role
    }

    fn of_command(&mut self, mut words: &[String]) -> Role {
        while let Some(inner) = self.wrapped(words) {
            words = inner;
        }
        let Some((path, arguments)) = words.split_first() else {
            return Role::Noise;
        };
        let program = program_of(path);
        let has = |options: &str| arguments.iter().any(|word| is_listed(options, word));
        let operands = after_options(arguments);
        let verb = operands.first().map_or("", String::as_str);
        if matches!(arguments, [only] if is_listed("--version -version -V -VV -vV -Vv version", only))
        {
            return Role::Noise;
        }
        // `scripts/test` is not the shell's `test`.
        let mut known = PROGRAMS
            .iter()
            .filter(|(role, _)| *role > Role::Unknown || !path.contains('/'));
        if let Some((role, _)) = known.find(|(_, list)| is_listed(list, program)) {
            let writes = arguments
                .iter()
                .any(|word| word.starts_with('>') && !word.starts_with(">&"));
            return if *role == Role::Noise && writes {
                Role::Unknown
            } else {
                *role
            };
        }
        match (program, verb) {
            ("node" | "tsx", _) if has("--test") => Role::Test,
            ("node", _) if has("--run") => self.of_package_script(verb),
            ("node" | "npm" | "pnpm" | "yarn" | "bun" | "php" | "ruby", "") if has("-v") => {
                Role::Noise
            }
            ("bash" | "sh", _) if has("-c -ec") => self.of_script(verb),
            ("npm" | "pnpm" | "yarn" | "bun", _) => self.of_package_manager(program, operands),
            ("make" | "gmake" | "$(MAKE)", _) => self.of_make(arguments),
            ("composer", _) => self.of_composer(operands),
            ("cargo", _) if has("+beta +nightly") => Role::System,
            ("bundle", "check") => Role::Install,
            ("cargo", _) => of_cargo(operands, has("--no-run")),
            ("tox" | "nox", _) if has("--notest --install-only") => Role::Install,
            ("tox" | "nox", _) => of_sessions(arguments),
            (
                "pip" | "pipx" | "uv" | "poetry" | "pdm" | "pipenv" | "gem" | "bundle" | "rye"
                | "conan" | "vcpkg",
                _,
            ) => of_installer(operands),
            ("venv" | "virtualenv" | "ensurepip", _)
            | ("playwright" | "appraisal" | "cypress", "install") => Role::Install,
            ("go", "get" | "install" | "mod") | ("git", "clone" | "config") | ("hatch", "env") => {
                Role::Install
            }
            ("go", "env" | "list") | ("env", _) => Role::Noise,
            ("go", "tool") | ("coverage" | "nyc" | "c8", _) => Role::Publish,
            ("git", "diff" | "diff-index" | "status" | "fetch" | "submodule" | "checkout") => {
                Role::NeedsCi
            }
            ("git", "log" | "show" | "rev-parse") => Role::Noise,
            ("cmake", _) if has("--install install") => Role::System,
            ("cmake" | "ninja", _) if has("test check --workflow") => Role::Test,
            ("cmake", _) if has("-E") => Role::Unknown,
            ("cmake", _) if !has("--build") => Role::Configure,
            ("meson", "setup") => Role::Configure,
            ("tsc", _) if has("--noEmit") => Role::Lint,
            ("cmake" | "ninja" | "tsc" | "cc" | "gcc" | "g++" | "autoreconf", _) => Role::Build,
            ("mvn" | "mvnw" | "gradle" | "gradlew", _) => of_java_build(arguments),
            ("rake", "") => Role::Test,
            _ if program == "go" || is_listed(TASK_RUNNERS, program) => of_tasks(operands),
            (_, "test") => Role::Test,
            _ if path.trim_start_matches("./").starts_with("test") => Role::Test,
            _ => purpose(split_path(path).1).map_or(Role::Unknown, Role::from),
        }
    }

    /// The command that `words` only start, as `npx` and `uv run` do.
    fn wrapped<'a>(&mut self, words: &'a [String]) -> Option<&'a [String]> {
        let (path, arguments) = words.split_first()?;
        let program = program_of(path);
        let operands = after_options(arguments);
        let options = &arguments[..arguments.len() - operands.len()];
        let has = |listed: &str| options.iter().any(|option| is_listed(listed, option));
        let inner = match operands {
            _ if has("--test --run -c -ec -e -v") => return None,
            [verb, ..]
                if is_listed("c8 nyc", program) && is_listed("report check-coverage", verb) =>
            {
                return None;
            }
            // The program of `$(PYTHON) -m pytest` is a variable.
            _ if is_listed(WRAPPERS, program) || (program.starts_with('$') && has("-m")) => {
                operands
            }
            [verb, rest @ ..] if is_listed(ENVIRONMENTS, program) => {
                let runs_scripts = is_listed("composer npm pnpm yarn", program);
                let starts_command =
                    is_listed("exec dlx", verb) || (verb == "run" && !runs_scripts);
                after_options(starts_command.then_some(rest)?)
            }
            _ => return None,
        };
        (!inner.is_empty()).then_some(inner)
    }

    fn of_package_manager(&mut self, program: &str, operands: &[String]) -> Role {
        let Some((verb, rest)) = operands.split_first() else {
            return Role::Install;
        };
        match (verb.as_str(), after_options(rest)) {
            ("run" | "run-script", [script, ..]) => self.of_package_script(script),
            ("test" | "t" | "cit" | "install-test", _) => {
                self.of_package_script("test").max(Role::Test)
            }
            (
                "ci" | "install" | "i" | "clean-install" | "add" | "global" | "link" | "rebuild"
                | "update" | "set",
                _,
            ) => Role::Install,
            ("ls" | "list" | "why" | "config" | "cache" | "store" | "info", _) => Role::Noise,
            ("audit" | "outdated" | "npm", _) => Role::NeedsCi,
            ("workspace" | "workspaces", _) => of_tasks(&operands[operands.len() - 1..]),
            (script, _) if self.package["scripts"].get(script).is_some() => {
                self.of_package_script(script)
            }
            _ if program == "npm" => of_tasks(operands),
            _ => self.of_command(operands),
        }
    }

    fn of_package_script(&mut self, name: &str) -> Role {
        let body = self.package["scripts"][name]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        self.of_task(name, &body)
    }

    fn of_composer(&mut self, operands: &[String]) -> Role {
        let name = match operands {
            [verb, rest @ ..] if is_listed("run run-script", verb) => after_options(rest).first(),
            _ => operands.first(),
        };
        match name.map_or("", String::as_str) {
            "install" | "i" | "update" | "require" | "remove" | "config" | "global"
            | "dump-autoload" => Role::Install,
            "show" | "info" | "diagnose" | "self-update" => Role::Noise,
            "validate" => Role::Lint,
            "audit" | "outdated" => Role::NeedsCi,
            name => {
                let lines = match &self.composer["scripts"][name] {
                    Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
                    line => Vec::from_iter(line.as_str()),
                };
                let body = lines
                    .join("\n")
                    .replace("@php ", "php ")
                    .replace('@', "composer ");
                self.of_task(name, &body)
            }
        }
    }

    fn of_make(&mut self, mut arguments: &[String]) -> Role {
        let mut targets = Vec::new();
        while let [target, rest @ ..] = after_options(arguments) {
            targets.extend((!target.starts_with('$')).then_some(target));
            arguments = rest;
        }
        if targets.is_empty() {
            let default = self.makefile.default_target().to_owned();
            let role = self.of_task("", &self.makefile.recipe(&default));
            return if matches!(role, Role::Install | Role::Test) {
                role
            } else {
                Role::Build
            };
        }
        let roles = targets.into_iter().map(|target| {
            let of_recipe = self.of_task("", &self.makefile.recipe(target));
            match (target.as_str(), of_recipe) {
                (_, Role::Test) => Role::Test,
                // In GNU's conventions, these two run the tests and copy into the system.
                ("check", role) if role != Role::Lint => Role::Test,
                ("install", role) if role != Role::Install => Role::System,
                (_, role) => named_or(target, role),
            }
        });
        roles.max().unwrap_or(Role::Build)
    }

    /// The role of a script or a target. A test runner in its body counts for more than its name.
    fn of_task(&mut self, name: &str, body: &str) -> Role {
        let is_new = self.followed.insert(body.to_owned());
        match if is_new {
            self.of_script(body)
        } else {
            Role::Unknown
        } {
            Role::Test => Role::Test,
            of_body => named_or(name, of_body),
        }
    }
}

fn named_or(name: &str, of_body: Role) -> Role {
    match purpose(name) {
        Some(Purpose::Lint) if of_body == Role::NeedsCi => of_body,
        Some(purpose) => purpose.into(),
        None => of_body.max(Role::Unknown),
    }
}

/// `pytest` for `.venv/bin/pytest`, and `python` for `python3.12`.
fn program_of(path: &str) -> &str {
    let (_, name) = split_path(path);
    let versioned = ["python", "pip"].into_iter().find(|program| {
        name.strip_prefix(program)
            .is_some_and(|version| version.chars().all(|letter| "0123456789.".contains(letter)))
    });
    versioned.unwrap_or(name.trim_end_matches(".js").trim_end_matches(".phar"))
}

fn of_tasks(tasks: &[String]) -> Role {
    let named = tasks.iter().take_while(|task| !task.starts_with('-'));
    // What follows `go vet` or `dotnet build` is a path.
    let roles = named
        .filter(|task| !task.contains('/'))
        .filter_map(|task| purpose(task));
    roles.map(Role::from).max().unwrap_or(Role::Unknown)
}

fn of_installer(operands: &[String]) -> Role {
    let mut verbs = operands.iter().take(2);
    if verbs.any(|verb| is_listed("list freeze show tree cache info env debug", verb)) {
        return Role::Noise;
    }
    match operands.first().map_or("", String::as_str) {
        "check" | "lock" => Role::Lint,
        "build" | "publish" => Role::Publish,
        verb if purpose(verb) == Some(Purpose::Test) => Role::Test,
        _ => Role::Install,
    }
}

fn of_cargo(operands: &[String], only_builds: bool) -> Role {
    match operands.first().map_or("", String::as_str) {
        "hack" | "insta" => of_cargo(after_options(&operands[1..]), only_builds),
        "test" | "t" | "nextest" | "test-all-features" if !only_builds => Role::Test,
        // Cargo builds whatever a later command needs, so a build of its own only checks.
        "test" | "nextest" | "build" | "b" | "check" | "clippy" | "fmt" | "doc" | "run"
        | "bench" => Role::Lint,
        "fetch" | "install" | "binstall" | "update" | "generate-lockfile" => Role::Install,
        "tree" | "clean" => Role::Noise,
        "make" | "xtask" => of_tasks(&operands[1..]),
        _ => Role::NeedsCi,
    }
}

/// Tox's environments and nox's sessions test, unless all are named for something else.
fn of_sessions(arguments: &[String]) -> Role {
    let chosen = arguments
        .windows(2)
        .filter(|pair| is_listed("-e -f -m -s --session --sessions", &pair[0]));
    let names = chosen.flat_map(|pair| pair[1].split(','));
    let roles = names.map(|name| match purpose(name) {
        _ if name.contains("pre-commit") => Role::NeedsCi,
        Some(Purpose::Lint | Purpose::Build | Purpose::Install) => Role::Lint,
        Some(Purpose::Publish) => Role::Publish,
        _ => Role::Test,
    });
    roles.max().unwrap_or(Role::Test)
}

/// Maven's later phases and Gradle's `build` include the tests.
fn of_java_build(arguments: &[String]) -> Role {
    let skips_tests = arguments
        .iter()
        .any(|word| word.starts_with("-DskipTests") || word == "-x");
    match arguments
        .iter()
        .any(|word| is_listed("test verify install package build check", word))
    {
        true if skips_tests => Role::Build,
        true => Role::Test,
        false => of_tasks(after_options(arguments)),
    }
}
