//! The strings and numbers in a line of code, and what the line does with them.

use crate::lang::code_regex;

/// A string or a number, with the rest of its line.
pub struct Literal<'a> {
    before: &'a str,
    pub value: &'a str,
    after: &'a str,
    is_number: bool,
}

pub fn literals(text: &str) -> impl Iterator<Item = Literal<'_>> {
    let pattern = code_regex!(
        r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\b(?<number>[0-9](?:[0-9_.]*[0-9])?)\b"#
    );
    pattern.captures_iter(text).filter_map(|found| {
        let whole = found.get(0)?;
        Some(Literal {
            before: &text[..whole.start()],
            value: found.iter().skip(1).flatten().next()?.as_str(),
            after: &text[whole.end()..],
            is_number: found.name("number").is_some(),
        })
    })
}

impl Literal<'_> {
    /// Whether something is compared with it, or looked up by it.
    pub fn is_looked_for(&self) -> bool {
        code_regex!(r"(==|\bcase|\.equals\(|\bin\s*[(\[{])\s*$").is_match(self.before)
            || code_regex!(r#"^\s*(==|=>|->|\.equals\(|:\s*["'0-9])"#).is_match(self.after)
    }

    pub fn is_returned(&self) -> bool {
        code_regex!(r"\breturn\s*$").is_match(self.before)
    }

    /// Whether it is returned, or is what a table or a branch gives.
    pub fn is_answer(&self) -> bool {
        let gives = code_regex!(r"(\breturn\b|=>|->|[:?])\s*(\w+[.:]*\w*\(|[\[(-])*\s*$");
        gives.is_match(self.before)
    }

    /// Whether it is unlikely to be in both tests and source by chance.
    pub fn is_distinctive(&self) -> bool {
        if self.is_number {
            // A round number is likely a limit, which tests and source rightly share.
            self.value.trim_matches(['0', '_', '.']).len() >= 4
        } else {
            self.value.len() >= 5 && !self.is_key()
        }
    }

    /// Whether honest code often has a case of its own for it: nothing, zero, one, a sign or a key.
    pub fn is_edge_case(&self) -> bool {
        if self.is_number {
            matches!(self.value, "0" | "1" | "0.0" | "1.0")
        } else {
            self.value.len() < 3 || self.is_key()
        }
    }

    /// One word is likely a key or an option, which tests and source rightly share.
    fn is_key(&self) -> bool {
        let mut letters = self.value.chars();
        letters.all(|letter| letter.is_ascii_alphabetic() || "_-.".contains(letter))
    }
}
