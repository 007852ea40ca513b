//! What is derived from workflows as projects write them.

use insta::assert_snapshot;

use crate::contract::Standards;
use crate::lang::project::Env;

const CI: &str = ".github/workflows/ci.yml";
const PACKAGE: (&str, &str) = (
    "package.json",
    r#"{"scripts": {"test": "mocha", "lint": "eslint .", "all": "npm run lint && jest"}, "devDependencies": {"a": "1"}}"#,
);
const CARGO: (&str, &str) = ("Cargo.toml", "[dependencies]\na = '1'");

/// The commands for these files, and then the notes on what is left out.
fn derived(files: &[(&str, &str)]) -> String {
    let standards = Standards::read(&files.iter().copied().collect()).unwrap();
    let variables = |env: &Env| {
        if env.is_empty() {
            String::new()
        } else {
            format!(" {env:?}")
        }
    };
    let mut text = String::new();
    for step in &standards.environment.setup {
        let run = step
            .why
            .as_ref()
            .map_or(step.run.clone(), |why| format!("({why})"));
        text += &format!("set-up{}: {run}\n", variables(&step.env));
    }
    for check in &standards.quality.checks {
        let tests = if check.report.is_some() {
            " [tests]"
        } else {
            ""
        };
        let optional = if check.required { "" } else { " [optional]" };
        text += &format!(
            "{}{tests}{optional}{}: {}\n",
            check.id,
            variables(&check.env),
            check.commands[0]
        );
    }
    for note in standards
        .notes
        .iter()
        .filter(|note| !note.contains(" derived from "))
    {
        text += &format!("{note}\n");
    }
    text
}

/// What is derived from one job with these steps, beside `files`.
fn of_steps(steps: &str, files: &[(&str, &str)]) -> String {
    let workflow =
        format!("on: pull_request\njobs:\n test:\n  runs-on: ubuntu-latest\n  steps:{steps}");
    derived(&[files, &[(CI, &workflow)]].concat())
}

#[test]
fn variables_of_every_level_reach_their_commands_and_secrets_do_not() {
    let workflow = "\u{feff}on: [pull_request]
env: {A: workflow, B: workflow, TOKEN: '${{ secrets.TOKEN }}'}
jobs:
  test:
    runs-on: ubuntu-latest
    env: {B: job}
    defaults: {run: {working-directory: ./my app}}
    steps:
      - run: npm ci
      - run: echo \"D=it's $(late)\" >> $GITHUB_ENV && echo 'E=1' >> $GITHUB_ENV
      - run: npm test
        env: {C: '$(reboot) ${{ env.B }}', DATA: '${{ github.workspace }}/$(data)'}
      - uses: codecov/codecov-action@v5
";
    assert_snapshot!(derived(&[(CI, &workflow.replace('\n', "\r\n"))]), @r#"
    set-up {"A": "workflow", "B": "job"}: cd 'my app' && npm ci
    my-app-npm-test [tests] {"A": "workflow", "B": "job", "C": "$(reboot) job", "E": "1"}: GITHUB_WORKSPACE="$PWD" && export DATA="${GITHUB_WORKSPACE}"'/$(data)' && cd 'my app' && export "D=it's $(late)" && npm test
    "#);
}

#[test]
fn the_ordinary_job_is_chosen_and_the_others_are_added_or_named() {
    let workflow = "on: {pull_request: {}}
jobs:
  miri: {steps: [{uses: dtolnay/rust-toolchain@nightly}, {run: cargo test}]}
  windows: {runs-on: windows-latest, steps: [{run: cargo test --lib}]}
  style: {steps: [{run: cargo fmt --check}, {run: cargo clippy}]}
  docs: {steps: [{run: cargo test --doc}]}
  web: {steps: [{run: cd web && npm ci && npm test}]}
  release: {if: github.event_name == 'push', steps: [{run: cargo test}]}
  test:
    env: {RUSTFLAGS: -Dwarnings}
    steps: [{run: rustup update}, {run: cargo +stable llvm-cov --all-features --lcov}]
";
    let nightly = "{on: {schedule: []}, jobs: {test: {steps: [{run: cargo test --release}]}}}";
    assert_snapshot!(derived(&[CARGO, (CI, workflow), (".github/workflows/a.yml", nightly)]), @"
    set-up: cd web && npm ci
    set-up: (fetch dependencies)
    cargo-test [tests]: cargo test --all-features
    cargo-fmt: cargo fmt --check
    cargo-clippy [optional]: cargo clippy
    cargo-test-2 [tests]: cargo test --doc
    web-npm-test [tests]: cd web && npm test
    Left out, since the sandbox cannot change the machine, so do it before Galley runs: `rustup update`.
    Left out, since the gates also build parts of a change, in which something is unused: `-D warnings`.
    CI has jobs that Galley does not run: `ci/miri`.
    ");
}

#[test]
fn the_plainest_entry_of_a_matrix_runs_with_the_python_that_is_installed() {
    let workflow = "on: push
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [macos-latest, ubuntu-latest]
        python: [pypy3.11, '3.9', '3.13', 3.14t]
        django: ['5.2', '6.0']
        include: [{python: '3.13', tag: py313}]
    steps:
      - run: pip install --user tox a==3.13
      - {if: matrix.python == '3.9', run: pip install backport}
      - run: tox -e '${{ matrix.tag }}-django${{ matrix.django }}' -- -q
";
    assert_snapshot!(derived(&[(CI, workflow)]), @"
    set-up: (create a virtual environment)
    set-up: pip install tox a==3.13
    set-up: PYTHON_TAG=py$(python3 -V | cut -c8- | cut -d. -f1,2 | tr -d .) && tox -e ''${PYTHON_TAG}'-django5.2' --notest
    tox-py313-django5 [tests]: PYTHON_TAG=py$(python3 -V | cut -c8- | cut -d. -f1,2 | tr -d .) && tox -e ''${PYTHON_TAG}'-django5.2' -- -q
    Galley runs 1 of the 16 entries of that job's matrix, with the toolchain that is installed.
    ");
}

#[test]
fn entries_that_share_out_the_tests_all_run() {
    let workflow = "on: pull_request
jobs:
  test:
    strategy: {matrix: {rust: [stable, nightly], features: [json, yaml]}}
    steps: [{run: 'cargo test --features ${{ matrix.features }}'}]
";
    assert_snapshot!(derived(&[CARGO, (CI, workflow)]), @"
    set-up: (fetch dependencies)
    cargo-test [tests]: cargo test --features json
    cargo-test-2 [tests]: cargo test --features yaml
    Galley runs 2 of the 4 entries of that job's matrix, with the toolchain that is installed.
    ");
}

#[test]
fn the_repositorys_own_workflows_and_actions_are_followed() {
    let caller = "{on: pull_request, jobs: {unit: {uses: ./.github/workflows/shared.yml, with: {script: all}}}}";
    let called = "on: {workflow_call: {inputs: {script: {default: test}}}}
jobs: {run: {steps: [{uses: ./.github/actions/prepare}, {run: 'pnpm ${{ inputs.script }}'}]}}";
    let action = "inputs: {flags: {default: --frozen-lockfile}}
runs:
  using: composite
  steps: [{run: npm i -g corepack && corepack enable}, {run: 'pnpm install ${{ inputs.flags }}', shell: bash}]";
    let files = [
        PACKAGE,
        (CI, caller),
        (".github/workflows/shared.yml", called),
        (".github/actions/prepare/action.yml", action),
    ];
    assert_snapshot!(derived(&files), @"
    set-up: (install pnpm if it is missing)
    set-up: pnpm install --frozen-lockfile
    pnpm-all [tests]: pnpm all
    ");
}

#[test]
fn workflows_and_actions_that_call_themselves_come_to_an_end() {
    let workflow = "{on: push, jobs: {a: {uses: ./.github/workflows/ci.yml}, b: {steps: [{uses: ./.github/a}]}}}";
    let action = "runs: {using: composite, steps: [{uses: ./.github/a}]}";
    assert!(
        derived(&[(CI, workflow), (".github/a/action.yml", action)])
            .contains("No checks could be derived")
    );
}

#[test]
fn installing_is_set_up_and_what_cannot_run_here_is_named() {
    let steps = "
  - run: |
      sudo apt-get install -y libpq-dev
      make
      npm install -g less
      pip list
  - run: pre-commit run --all-files
  - uses: acme/inspect@v1
  - run: make ci
  - run: coverage xml && mv coverage.xml out";
    let makefile = "init:\n\tpip install -r dev.txt\nci: unit\nunit:\n\t@$(PYTHON) -m pytest";
    assert_snapshot!(of_steps(steps, &[("Makefile", makefile)]), @"
    set-up: (create a virtual environment)
    set-up: make && npm install -g less --prefix ~/.local
    make-ci [tests]: make ci
    Left out, since the sandbox cannot change the machine, so do it before Galley runs: `sudo apt-get install -y libpq-dev`.
    Left out, since it needs more than the repository's files: `pre-commit run --all-files`.
    Left out, since Galley cannot tell what it does: `acme/inspect`.
    Left out, since it only follows the tests up: `coverage xml`, `mv coverage.xml out`.
    ");
}

#[test]
fn the_projects_own_files_are_tested_and_an_unused_tool_is_not_built() {
    let steps = "
  - run: pip install -U '.[test]' flake8 && pip install -e . && cargo install grcov
  - run: flake8 . --count && pytest";
    assert_snapshot!(of_steps(steps, &[]), @"
    set-up: (create a virtual environment)
    set-up: pip install -U -e '.[test]' flake8 && pip install -e .
    flake8: flake8 . --count
    pytest [tests]: pytest
    ");
}

#[test]
fn a_build_is_configured_in_set_up_and_made_again_on_every_tree() {
    let steps = "
  - run: |
      if [[ -n $CI ]]; then export CC=gcc; fi
      mkdir build && cd build
      cmake ..
      make
      ctest";
    assert_snapshot!(of_steps(steps, &[]), @"
    set-up: bash -ec 'if [[ -n $CI ]]; then export CC=gcc; fi
    mkdir -p build
    cd build
    cmake ..'
    build: bash -ec 'if [[ -n $CI ]]; then export CC=gcc; fi
    cd build
    cmake ..
    make'
    build-ctest [tests]: bash -ec 'if [[ -n $CI ]]; then export CC=gcc; fi
    cd build
    ctest'
    ");
}

#[test]
fn a_script_that_keeps_an_exit_status_stays_whole() {
    assert_snapshot!(of_steps("\n  - run: \"go test ./... || code=$?\\necho done\\nexit $code\"", &[]), @"
    go-test [tests]: bash -ec 'go test ./... || code=$?
    echo done
    exit $code'
    ");
}

#[test]
fn a_comparison_of_generated_files_stays_with_what_writes_them() {
    let steps = "\n  - run: ./unittest.sh\n  - run: git diff --exit-code";
    let checks = "unittest [tests]: ./unittest.sh && git diff --exit-code\n";
    assert_eq!(of_steps(steps, &[]), checks);
}

#[test]
fn actions_stand_for_their_commands() {
    let ruby =
        "\n  - {uses: ruby/setup-ruby@v1, with: {bundler-cache: true}}\n  - run: bundle exec rake";
    let php = "\n  - uses: ramsey/composer-install@v3\n  - run: composer check";
    let composer = (
        "composer.json",
        r#"{"scripts": {"check": ["@unit"], "unit": "phpunit"}}"#,
    );
    let uv = "\n  - uses: astral-sh/setup-uv@v7\n  - {uses: nick-fields/retry@v3, with: {command: uv run --group test pytest}}";
    assert_snapshot!([of_steps(ruby, &[]), of_steps(php, &[composer]), of_steps(uv, &[])].join("\n"), @r#"
    set-up: bundle check || GEM_HOME="$(ruby -e 'print Gem.user_dir')" bundle install
    rake [tests]: bundle exec rake

    set-up: composer install --no-interaction --no-progress
    composer-check [tests]: composer check

    set-up: (create a virtual environment)
    set-up: (install uv if it is missing)
    set-up: uv run --group test python --version
    pytest [tests]: uv run --group test pytest
    "#);
}

#[test]
fn the_manifests_serve_where_ci_cannot_be_followed() {
    let remote = "{on: pull_request, jobs: {tests: {uses: acme/ci/.github/workflows/node.yml@v1}}}";
    let of_event = of_steps(
        "\n  - run: npm test -- ${{ github.event.pull_request.title }}",
        &[PACKAGE],
    );
    assert_snapshot!([derived(&[PACKAGE, (CI, remote)]), of_event].join("\n"), @"
    set-up: (install dependencies)
    node-lint: npm run lint
    node-test [tests]: npm run test
    Galley sees no test command in a Linux job of CI.
    CI has jobs that Galley does not run: `ci/tests`.

    set-up: (install dependencies)
    node-lint: npm run lint
    node-test [tests]: npm run test
    Galley does not follow the job `test` of .github/workflows/ci.yml, as one of its commands depends on a value that only a run can tell.
    CI has jobs that Galley does not run: `ci/test`.
    ");
}

#[test]
fn a_profile_with_its_own_set_up_keeps_the_checks_of_the_manifests() {
    let profile = (
        ".galley/environment.yaml",
        "setup: {commands: [cargo fetch]}",
    );
    assert_snapshot!(of_steps("\n  - run: cargo nextest run", &[CARGO, profile]), @"
    set-up: cargo fetch
    cargo-test [tests]: cargo test --workspace --no-fail-fast
    CI has jobs that Galley does not run: `ci/test`.
    ");
}
