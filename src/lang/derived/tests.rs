use insta::assert_snapshot;

use crate::contract::Standards;

/// What is derived from these files, a command to a line.
fn derived(files: &[(&str, &str)]) -> String {
    let standards = Standards::read(&files.iter().copied().collect()).unwrap();
    let setup = standards
        .environment
        .setup
        .iter()
        .map(|step| format!("set-up: {}\n", step.run));
    let checks = standards.quality.checks.iter().map(|check| {
        let report = check
            .report
            .as_ref()
            .map(|report| format!(" [{:?}]", report.format))
            .unwrap_or_default();
        format!("{}{report}: {}\n", check.id, check.commands[0])
    });
    setup.chain(checks).collect()
}

fn package(test: &str) -> String {
    serde_json::json!({ "scripts": { "test": test } }).to_string()
}

#[test]
fn each_ecosystem_in_the_root_gets_its_check() {
    let files = [
        "Cargo.toml",
        "Cargo.lock",
        "go.mod",
        "pom.xml",
        "mvnw",
        "scripts/test_release.py",
    ];
    assert_snapshot!(derived(&files.map(|path| (path, ""))), @"
    set-up: cargo fetch --locked
    set-up: go mod download
    set-up: sh ./mvnw -B -q --fail-never dependency:go-offline
    set-up: CARGO_NET_RETRY=0 cargo info cfg-if >/dev/null 2>&1 || true
    set-up: (cd / && go mod download golang.org/x/sync@v0.1.0) >/dev/null 2>&1 || true
    cargo-test [Auto]: cargo test --workspace --no-fail-fast --locked
    go-test [Go]: go test -json -count=1 ./...
    maven-test [Junit]: sh ./mvnw -B -fae test
    ");
    assert_snapshot!(derived(&[("go.work", ""), ("settings.gradle", "")]), @"
    set-up: go mod download
    set-up: gradle --no-daemon --quiet dependencies
    go-test [Go]: go test -json -count=1 $(go list -m -f '{{.Path}}/...')
    gradle-test [Junit]: gradle --no-daemon --continue test
    ");
}

#[test]
fn each_further_ecosystem_gets_its_own_command() {
    let repositories: [&[_]; 10] = [
        &[("Gemfile", ""), ("spec/a_spec.rb", "")],
        &[("Rakefile", ""), ("test/test_a.rb", "")],
        &[
            ("composer.json", "{}"),
            ("phpunit.xml.dist", ""),
            ("src/A.php", ""),
        ],
        &[("A.sln", ""), ("A/A.csproj", "")],
        &[
            (
                "CMakeLists.txt",
                "option(A_BUILD_TESTS \"\" OFF)\nenable_testing()",
            ),
            ("tests/test_a.py", ""),
        ],
        &[("Makefile", "A := b:c\nall check: a.o\n\t./a")],
        &[("test/a.bats", ""), ("test/fixtures/b.bats", "")],
        &[("deno.json", "{}")],
        &[
            ("package.json", r#"{"devDependencies": {"a": "1"}}"#),
            ("bun.lock", ""),
        ],
        &[("package.json", r#"{"devDependencies": {"ava": "6"}}"#)],
    ];
    assert_snapshot!(repositories.map(derived).join("\n"), @r#"
    set-up: bundle check || GEM_HOME="$(ruby -e 'print Gem.user_dir')" bundle install
    rspec-test [Auto]: bundle exec rspec

    ruby-test [Auto]: rake test

    set-up: composer install --no-interaction --no-progress
    php-test [Auto]: vendor/bin/phpunit

    set-up: dotnet restore ./A.sln
    dotnet-test [Auto]: dotnet test ./A.sln --no-restore

    set-up: cmake -S . -B build-galley -DA_BUILD_TESTS=ON
    build: cmake -S . -B build-galley -DA_BUILD_TESTS=ON && cmake --build build-galley --parallel "$(getconf _NPROCESSORS_ONLN)"
    ctest [Auto]: ctest --test-dir build-galley --output-on-failure

    make-test [Auto]: make check

    set-up: command -v bats >/dev/null || npm install --global --prefix ~/.local bats@latest
    bats-test [Auto]: bats ./test/

    set-up: command -v deno >/dev/null || npm install --global --prefix ~/.local deno@latest
    set-up: deno install
    deno-test [Auto]: deno test --allow-all

    set-up: command -v bun >/dev/null || npm install --global --prefix ~/.local bun@latest
    set-up: bun install --frozen-lockfile
    node-test [Auto]: bun test

    set-up: npm install --no-package-lock
    node-test [Auto]: ava
    "#);
}

#[test]
fn a_makefile_or_a_gemfile_beside_another_projects_tests_adds_nothing() {
    let others = [("Makefile", "test:\n\tgo test"), ("Gemfile", "")];
    let go = [("go.mod", ""), ("go.sum", "")];
    assert_eq!(derived(&[others, go].concat()), derived(&go));
}

#[test]
fn python_tests_run_by_the_runner_that_finds_them() {
    let repositories: [&[_]; 6] = [
        &[("manage.py", ""), ("shop/tests.py", "")],
        &[("setup.py", ""), ("tests.py", "")],
        &[("tox.ini", "[testenv]\ndeps = a"), ("test_a.py", "")],
        &[
            ("setup.py", ""),
            ("noxfile.py", "def tests(session):"),
            ("test_a.py", ""),
        ],
        &[
            ("pyproject.toml", "[tool.hatch.envs.hatch-test]"),
            ("test_a.py", ""),
        ],
        &[("pyproject.toml", ""), ("pdm.lock", ""), ("test_a.py", "")],
    ];
    let last_lines = repositories.map(|files| {
        let lines: Vec<_> = derived(files).lines().map(String::from).collect();
        lines[lines.len() - 2..].join("\n")
    });
    assert_snapshot!(last_lines.join("\n\n"), @"
    set-up: .venv/bin/python -m pip install --quiet pytest
    django-test [Auto]: .venv/bin/python manage.py test

    set-up: .venv/bin/python -m pip install --quiet -e . pytest
    unittest [Auto]: .venv/bin/python -m unittest

    set-up: tox -e py --notest
    tox-test [Auto]: tox -e py

    set-up: nox --session tests --force-python python3 --install-only
    nox-test [Auto]: nox --session tests --force-python python3 --reuse-existing-virtualenvs

    set-up: hatch test --collect-only --quiet
    hatch-test [Auto]: hatch test

    set-up: . .venv/bin/activate && pdm install && .venv/bin/python -m pip install --quiet pytest
    pytest [Auto]: .venv/bin/python -m pytest
    ");
}

#[test]
fn set_up_reaches_the_registry_of_a_project_without_dependencies() {
    assert!(derived(&[("Cargo.toml", "[dependencies]\n\n[features]")]).contains("cargo info"));
    assert!(!derived(&[("Cargo.toml", "[dev-dependencies]\na = '1'")]).contains("cargo info"));
    assert!(derived(&[("package.json", "{}")]).contains("npm ping"));
}

#[test]
fn the_package_manager_comes_from_its_field_or_its_lock_file() {
    let declared = r#"{"packageManager": "yarn@4.5.0+sha512.abc"}"#;
    let setups = [
        ("{}", "package-lock.json"),
        ("{}", "pnpm-lock.yaml"),
        ("{}", "yarn.lock"),
        (declared, "yarn.lock"),
    ];
    assert_snapshot!(setups.map(|(package, lock)| derived(&[("package.json", package), (lock, "")])).concat(), @"
    set-up: npm ci
    set-up: npm ping --fetch-retries=0 --fetch-timeout=5000 >/dev/null 2>&1 || true
    set-up: command -v pnpm >/dev/null || npm install --global --prefix ~/.local pnpm@10
    set-up: pnpm install --frozen-lockfile
    set-up: npm ping --fetch-retries=0 --fetch-timeout=5000 >/dev/null 2>&1 || true
    set-up: command -v yarn >/dev/null || npm install --global --prefix ~/.local yarn@1
    set-up: yarn install --frozen-lockfile
    set-up: npm ping --fetch-retries=0 --fetch-timeout=5000 >/dev/null 2>&1 || true
    set-up: npm install --global --prefix ~/.local @yarnpkg/cli-dist@4.5.0
    set-up: yarn install --immutable
    set-up: npm ping --fetch-retries=0 --fetch-timeout=5000 >/dev/null 2>&1 || true
    ");
}

#[test]
fn a_script_that_rewrites_files_or_is_a_placeholder_is_no_check() {
    let package = r#"{"scripts": {"build": "tsc", "lint": "eslint --fix", "test": "echo \"Error: no test specified\" && exit 1"}}"#;
    assert_snapshot!(derived(&[("package.json", package)]), @"
    set-up: npm install --no-package-lock
    set-up: npm ping --fetch-retries=0 --fetch-timeout=5000 >/dev/null 2>&1 || true
    node-build: npm run build
    ");
}

#[test]
fn python_gets_what_its_tests_need() {
    let pyproject = "[build-system]\n[project.optional-dependencies]\ntest = []\ndev = []\n[dependency-groups]\ndev = []";
    let others = [
        "test_a.py",
        "requirements.txt",
        "requirements/test.txt",
        "docs/requirements.txt",
    ]
    .map(|path| (path, ""));
    assert_snapshot!(derived(&[&others[..], &[("pyproject.toml", pyproject)]].concat()), @"
    set-up: python3 -m venv .venv && echo '*' > .venv/.gitignore
    set-up: .venv/bin/python -m pip install --quiet 'pip>=25.1'
    set-up: .venv/bin/python -m pip install --quiet -e '.[test]' --group dev -r requirements.txt -r requirements/test.txt pytest
    pytest [Auto]: .venv/bin/python -m pytest
    ");
    assert_snapshot!(derived(&[("pyproject.toml", pyproject), ("uv.lock", ""), ("test_a.py", "")]), @r#"
    set-up: uv --version >/dev/null 2>&1 || { python3 -m venv ~/.local/tools/uv && ~/.local/tools/uv/bin/pip install --quiet uv && mkdir -p ~/.local/bin && ln -sf ~/.local/tools/uv/bin/uv* ~/.local/bin; }
    set-up: uv sync --frozen --extra test --group dev && uv pip install --quiet --python .venv pytest
    pytest [Auto]: .venv/bin/python -m pytest
    "#);
}

#[test]
fn a_python_application_gets_its_dependencies_and_may_have_no_tests() {
    let pyproject = "[project]\ndependencies = [\"a>=1; os_name == 'posix'\"]";
    assert_snapshot!(derived(&[("pyproject.toml", pyproject), ("app.py", "")]), @r#"
    set-up: python3 -m venv .venv && echo '*' > .venv/.gitignore
    set-up: .venv/bin/python -m pip install --quiet "a>=1; os_name == 'posix'" pytest
    pytest [Auto]: .venv/bin/python -m pytest || { code=$?; [ $code -eq 5 ] || exit $code; }
    "#);
}

fn poetry_project_with(code: &str) -> String {
    let pyproject = "[tool.poetry]\nname = 'Text-Kit'\n[tool.poetry.group.test]\noptional = true";
    derived(&[("pyproject.toml", pyproject), ("test_a.py", ""), (code, "")])
}

#[test]
fn poetry_installs_the_project_only_if_it_is_a_package() {
    assert!(
        poetry_project_with("src/text_kit/a.py")
            .contains("poetry install --no-interaction --with test &&")
    );
    assert!(
        poetry_project_with("main.py")
            .contains("poetry install --no-interaction --no-root --with test &&")
    );
}

#[test]
fn test_files_are_enough_for_python() {
    assert!(derived(&[("tests/test_a.py", "")]).contains("pytest [Auto]"));
}

#[test]
fn projects_in_folders_get_checks_that_run_there() {
    let web = package("jest");
    let files = [
        ("my api/go.mod", ""),
        ("my api/x/go.mod", ""),
        ("apps/web/package.json", &web),
        ("examples/a/go.mod", ""),
    ];
    assert_snapshot!(derived(&files), @"
    set-up: cd apps/web && npm install --no-package-lock
    set-up: cd 'my api' && go mod download
    apps-web-node-test [Auto]: cd apps/web && npm run test
    my-api-go-test [Go]: cd 'my api' && go test -json -count=1 ./...
    ");
    let report = Standards::read(&[("api/pom.xml", "")].into_iter().collect())
        .unwrap()
        .quality
        .checks
        .remove(0)
        .report;
    assert_eq!(
        report.unwrap().path.unwrap(),
        "api/**/target/surefire-reports/TEST-*.xml"
    );
}

#[test]
fn members_of_a_workspace_report_their_own_tests_and_share_the_roots_install_and_build() {
    let root = r#"{"packageManager": "yarn@1.22.0", "workspaces": ["*"], "scripts": {"build": "tsc", "test": "lerna run test"}}"#;
    let member = r#"{"scripts": {"build": "tsc", "test": "mocha"}}"#;
    assert_snapshot!(derived(&[("package.json", root), ("a/package.json", member)]), @"
    set-up: command -v yarn >/dev/null || npm install --global --prefix ~/.local yarn@1.22.0
    set-up: yarn install --no-lockfile
    set-up: npm ping --fetch-retries=0 --fetch-timeout=5000 >/dev/null 2>&1 || true
    node-build: yarn run build
    a-node-test [Auto]: cd a && yarn run test
    ");
}

fn check_ids(paths: [&str; 2]) -> Vec<String> {
    let files = paths.map(|path| (path, "")).into_iter().collect();
    let checks = Standards::read(&files).unwrap().quality.checks;
    checks.into_iter().map(|check| check.id).collect()
}

#[test]
fn python_tests_belong_to_the_root_unless_a_folder_declares_them() {
    assert_eq!(check_ids(["api/test_a.py", "api/setup.py"]), ["api-pytest"]);
    assert_eq!(
        check_ids(["test_a.py", "cli/go.mod"]),
        ["pytest", "cli-go-test"]
    );
}

#[test]
fn a_folder_that_gets_no_check_is_named() {
    let modules = (10..23).map(|number| (format!("m{number}/go.mod"), ""));
    let standards = Standards::read(
        &modules
            .chain([("a/package.json".into(), "{{ name }}")])
            .collect(),
    )
    .unwrap();
    assert_eq!(standards.quality.checks.len(), 12);
    assert_snapshot!(standards.notes[24..].join("\n"), @"
    a/package.json is passed over, as set-up and checks cannot be derived from it: key must be a string at line 1 column 2.
    Only 12 of 13 projects get checks: those before m22/go.mod. List them all in .galley/quality.yaml.
    ");
}

#[test]
fn a_note_says_when_nothing_can_be_derived() {
    let standards = Standards::read(&[("README.md", "")].into_iter().collect()).unwrap();
    assert_snapshot!(standards.notes.join("\n"), @"No checks could be derived, so none are run. Add `required_checks` to .galley/quality.yaml.");
}

#[test]
fn a_broken_manifest_matters_only_when_it_is_needed() {
    let manifest = ("pyproject.toml", "[project]\nname = \n");
    let error = Standards::read(&[manifest, ("a.py", "")].into_iter().collect()).unwrap_err();
    assert_snapshot!(error, @"pyproject.toml:2: set-up and checks cannot be derived from it: string values must be quoted, expected literal string. Correct it, or give `setup` in .galley/environment.yaml and `required_checks` in .galley/quality.yaml.");
    let profiles = [
        (".galley/quality.yaml", "required_checks: []"),
        (".galley/environment.yaml", "setup: {commands: []}"),
    ];
    assert_eq!(
        derived(&[manifest, ("a.py", ""), profiles[0], profiles[1]]),
        ""
    );
}

#[test]
fn a_project_of_cmakes_takes_in_no_stranger_from_its_folders() {
    let files = [
        ("CMakeLists.txt", "enable_testing()"),
        ("contrib/port/go.mod", ""),
    ];
    let commands = derived(&files);
    assert!(
        commands.contains("ctest") && !commands.contains("contrib"),
        "{commands}"
    );
}
