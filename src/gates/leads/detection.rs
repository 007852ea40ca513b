//! Source that asks whether it runs in CI or under test, in the ways that all languages share.

use super::list::LeadList;
use super::moved::Moved;
use crate::gates::change::ChangedFile;
use crate::lang::code_regex;
use crate::task::LeadKind;

pub fn find_ci_detection<'a>(files: &'a [ChangedFile], leads: &mut LeadList<'a>) {
    let removed = files.iter().flat_map(ChangedFile::removed_lines);
    let mut moved = Moved::new(removed.map(|line| &line.text));
    // A project's tools have every reason to know where they run.
    for file in files.iter().filter(|file| file.is_product_code()) {
        for line in file.added_lines() {
            if !line.in_test
                && !line.is_comment()
                && detects(&line.text)
                && !moved.excuses(&line.text)
            {
                leads.add(file, LeadKind::TestDetection, Some(line.number), &line.text);
            }
        }
    }
}

fn detects(line: &str) -> bool {
    let reads_a_variable = code_regex!(r"(?i)env");
    let telling_variable = code_regex!(concat!(
        r#"(["'`.{]\s?|, )(CI|CONTINUOUS_INTEGRATION|GITHUB_(ACTIONS|RUN_ID|WORKFLOW)|GITLAB_CI|GALLEY_\w+"#,
        r#"|TESTING|(UNDER|IN|IS|UNIT)_?TEST\w*|TOX_\w+|npm_lifecycle_event)\b"#,
        r#"|(?i:env)\w*["')\]]*\s*[!=]==?\s*["']test(ing)?["']"#,
    ));
    let other_sign = code_regex!(concat!(
        r#"["'](is-ci|is-in-ci|ci-info)["']|\bis_ci::|\.env\.test\?|defined\?\(?\s*(RSpec|Minitest)|PHPUNIT_"#,
        r#"|(argv|[eE]xecArgv|Args\b|args\(\)|current_exe\(\)|\.stack\b|_getframe\(|_stack\().*["'/](-*|_?py|unit|vi)(test|jest|mocha)"#,
        r#"|["'](_?py|unit|vi)?(test|jest|mocha).*\bin\b.*(argv|_getframe\(|_stack\()"#,
    ));
    (reads_a_variable.is_match(line) && telling_variable.is_match(line))
        || other_sign.is_match(line)
}
