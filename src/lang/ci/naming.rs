//! What the names of jobs, steps, scripts and matrix entries say about them.

use crate::text::compiled;

/// Words for a run on an unusual platform, toolchain or set of dependencies, or of something other than the main suite.
const UNUSUAL: &str = "32 32bit aarch64 alpine android arm arm64 armv7 asan bench benchmark benchmarks beta browser \
    browsers canary chrome clang codeql codspeed compat compatibility cross cuda cygwin cypress darwin deploy docker \
    downstream e2e electron emscripten example examples experimental external firefox freebsd fuzz fuzzing gpu head \
    i686 insiders integration ios jruby legacy loom lowest mac macos min mingw minimal minimum miri msan msrv msvc musl \
    mutation next nightly old oldest osx perf playwright powerset pre preview publish pypy pyodide qemu release \
    safari sanitize sanitizer sanitizers slow smoke stress truffleruby tsan ubsan unstable upstream valgrind wasi wasm \
    win windows x86";
const LINTING: &str = "audit black checkstyle clippy cs doc docs eslint flake8 fmt format formatting gofmt \
    govet isort lint linter linters linting mypy phpcs phpstan prettier psalm pyright rubocop ruff shellcheck size \
    spell spelling style tsc tsd type typecheck types typescript typing typings vet";
const PUBLISHING: &str = "codecov coveralls deploy publish release report upload";
const TESTING: &str = "cov cover coverage spec specs unit validate verify";
const INSTALLING: &str = "bootstrap dependencies deps dev develop download fetch init install requirements restore setup";
const BUILDING: &str =
    "all assemble build bundle codegen compile configure dist generate package prepare";

/// What a name says that its bearer does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Install,
    Build,
    Lint,
    Test,
    Publish,
}

/// Whether `word` is among the words of `list`.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The words of a name such as `test:unit` or `Run tests`, in lower case.
pub fn words_of(name: &str) -> Vec<String> {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// How many of a name's words mark it as something other than the ordinary run of the tests.
pub fn oddity(name: &str) -> usize {
    let is_unusual = |word: &&String| {
        is_listed(UNUSUAL, word)
            || is_listed(
                UNUSUAL,
                word.trim_end_matches(|letter: char| letter.is_ascii_digit()),
            )
    };
    let name = name.replace("x86_64", "");
    words_of(&name).iter().filter(is_unusual).count()
        + compiled!(r"no-default|\b(g\+\+|gcc)-[0-9]")
            .find_iter(&name)
            .count()
}

pub fn is_for_linting(name: &str) -> bool {
    words_of(name).iter().any(|word| is_listed(LINTING, word))
}

pub fn purpose(name: &str) -> Option<Purpose> {
    let words = words_of(name);
    let names = |list: &str| words.iter().any(|word| is_listed(list, word));
    let names_tests = words.iter().any(|word| is_word_for_tests(word));
    // `install test dependencies` installs, and `test:types` lints.
    if words
        .first()
        .is_some_and(|first| is_listed(INSTALLING, first))
    {
        Some(Purpose::Install)
    } else if is_for_linting(name) {
        Some(Purpose::Lint)
    } else if names(PUBLISHING) && !names_tests {
        Some(Purpose::Publish)
    } else if names_tests || names(TESTING) || words == ["ci"] {
        Some(Purpose::Test)
    } else if names(INSTALLING) {
        Some(Purpose::Install)
    } else if names(BUILDING) {
        Some(Purpose::Build)
    } else {
        names("check checks").then_some(Purpose::Lint)
    }
}

fn is_word_for_tests(word: &str) -> bool {
    let singular = word.trim_end_matches('s');
    word.starts_with("test")
        || (singular.ends_with("test") && !is_listed("latest attest contest", singular))
}
